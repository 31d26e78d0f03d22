#pragma once

#include <filesystem>

#include "nlptrain/core/json.h"

/// The `README.md` of an exported model, as the Hugging Face hub shows it.
namespace nlptrain::runs {

/// From a run's config and its results, which may lack scores. A card that someone has written or
/// edited is left as it is.
void write_model_card(const std::filesystem::path& model, const Json& config, const Json& results);

/// Likewise only an unedited one.
void remove_model_card(const std::filesystem::path& model);

}  // namespace nlptrain::runs
