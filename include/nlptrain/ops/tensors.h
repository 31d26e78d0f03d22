#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>
#include <vector>

/// Between tensors and plain memory.
namespace nlptrain::ops {

/// The elements of a contiguous float32 CPU tensor.
std::span<float> floats_of(const at::Tensor& tensor);

/// `size` float32 zeros that will live long, on huge pages where the system offers them.
at::Tensor large_zeros(std::int64_t size);

/// A copy of `indices` on the device of `like`.
at::Tensor index_tensor(const std::vector<std::int64_t>& indices, const at::Tensor& like);

}  // namespace nlptrain::ops
