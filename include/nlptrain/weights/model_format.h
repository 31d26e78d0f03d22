#pragma once

#include <filesystem>
#include <string_view>

#include "nlptrain/core/json.h"

namespace nlptrain::weights {

/// Of what nlptrain adds to an exported model's folder, and of its tensors' names.
inline constexpr int kModelFormatVersion = 1;
inline constexpr const char* kModelVersionKey = "nlptrain_format_version";

/// An InputError if the file's `version` is above the one that this build writes.
void refuse_newer_format(const std::string& file, const Json& version, int own_version);

/// Writes the folder's `config.json`, with the format's version.
void write_model_config(const std::filesystem::path& folder, Json config);

/// An InputError if the folder holds a model of a later format. Nothing else in it can be trusted
/// to mean what it does today, so this comes first.
void refuse_newer_model(const std::filesystem::path& folder);

/// Whether a class among the `architectures` of a `config.json` has `part` in its name.
bool names_class(const Json& config, std::string_view part);

}  // namespace nlptrain::weights
