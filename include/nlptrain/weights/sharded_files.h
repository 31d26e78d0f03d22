#pragma once

#include <cstdint>
#include <vector>

#include "nlptrain/weights/safetensors.h"

/// The weights of an exported model: `model.safetensors`, or several files and their index.
namespace nlptrain::weights {

/// One file, or as many as keep each within `most_bytes_per_file`. No tensor is cut.
void write_model_weights(const fs::path& folder, const std::vector<FloatTensor>& tensors,
                         std::int64_t most_bytes_per_file, const Metadata& metadata);

/// The file that has the metadata of the folder's safetensors. It may not exist.
fs::path first_safetensors(const fs::path& folder);

/// Moves the weights from `staged` into a model's folder, in the place of earlier ones. However
/// this is cut short, that folder has either all the old weights or all the new.
void replace_model_weights(const fs::path& staged, const fs::path& folder);

/// Whether that was cut short, and left files with other names than the usual.
bool has_interim_weights(const fs::path& folder);

void remove_model_weights(const fs::path& folder);

}  // namespace nlptrain::weights
