#pragma once

#include <filesystem>

namespace nlptrain::io {

/// Of what nlptrain adds to an exported model's folder, and of its tensors' names.
inline constexpr int kModelFormatVersion = 1;

/// An InputError if the folder holds a model of a later format. Nothing else in it can be trusted
/// to mean what it does today, so this comes first.
void refuse_newer_model(const std::filesystem::path& folder);

}  // namespace nlptrain::io
