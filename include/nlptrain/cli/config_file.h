#pragma once

#include <filesystem>

#include "nlptrain/core/json.h"

namespace nlptrain::cli {

/// Raise this when a key changes its meaning. New keys do not need it.
inline constexpr int kConfigFormatVersion = 1;

/// Reads a config: YAML if the name ends in `.yaml` or `.yml`, otherwise JSON, comments allowed.
/// YAML's scalars come back as text, for the options to interpret.
Json read_config_file(const std::filesystem::path& path);

/// The file of this name, or else the shipped config, with or without `configs/` and `.json`.
std::filesystem::path find_config(const std::filesystem::path& name);

}  // namespace nlptrain::cli
