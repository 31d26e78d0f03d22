#pragma once

#include <array>
#include <optional>
#include <utility>
#include "nlptrain/core/file.h"

namespace nlptrain::weights {

/// PEFT's `task_type`s that have a head to train, and the ends of their classes' names.
inline constexpr std::array<std::pair<const char*, const char*>, 3> kAdapterHeads{
    {{"SEQ_CLS", "ForSequenceClassification"},
     {"TOKEN_CLS", "ForTokenClassification"},
     {"QUESTION_ANS", "ForQuestionAnswering"}}};

/// PEFT's files.
inline constexpr const char* kAdapterConfigFile = "adapter_config.json";
inline constexpr const char* kAdapterWeightsFile = "adapter_model.safetensors";
/// Before the name of each tensor there.
inline constexpr std::string_view kAdapterPrefix = "base_model.model.";
/// The `config.json` of the base with the adapter's head. Under its own name, `transformers` would
/// look for the base beside it.
inline constexpr const char* kAdaptedConfigFile = "nlptrain_config.json";

/// The name of the base model, if the folder holds an adapter without it.
std::optional<std::string> missing_base(const fs::path& folder);

/// A folder with links to the files of both, the adapter's first, which lasts as long as the
/// process.
fs::path join_adapter(const fs::path& base, const fs::path& adapter);

}  // namespace nlptrain::weights
