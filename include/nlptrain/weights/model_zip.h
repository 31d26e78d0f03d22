#pragma once

#include <filesystem>
#include <string>

namespace nlptrain::weights {

/// Writes a model's folder as one zip, with its labels, the settings and results of the run that
/// made it, where those are at hand, and the checksums of all.
void write_model_zip(const std::filesystem::path& model, const std::filesystem::path& zip);

/// If the folder has a `SHA256SUMS`, an InputError for the first file there that is missing or does
/// not match. `name` is the archive that the folder came from.
void verify_listed_checksums(const std::filesystem::path& folder, const std::string& name);

}  // namespace nlptrain::weights
