#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "nlptrain/core/file.h"

namespace nlptrain::weights {

/// Which elements of a flat storage make up a tensor. No number is negative.
struct StridedView {
  std::int64_t offset = 0;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  ///< In elements, one for each extent.
};

/// How many elements a storage needs to hold the view. Nothing if that overflows.
std::optional<std::int64_t> elements_reached(const StridedView& view);

/// Writes the view's elements in row-major order. It must lie within the storage, which starts at
/// byte `storage_offset` of the file.
void read_view(const InputFile& file, std::uint64_t storage_offset, std::uint64_t element_bytes,
               const StridedView& view, std::byte* data);

}  // namespace nlptrain::weights
