#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "nlptrain/data/packed.h"

/// Between tensors and plain memory.
namespace nlptrain::ops {

/// The elements of a contiguous float32 CPU tensor.
std::span<float> floats_of(const at::Tensor& tensor);

/// The tensor as `floats_of` needs it: itself if possible, or else a copy, for which the host
/// waits.
at::Tensor on_host(const at::Tensor& tensor);

/// Lets `edit` read and change the elements of a tensor on any device, as float32.
void edit_on_host(const at::Tensor& tensor, const std::function<void(std::span<float>)>& edit);

/// `size` float32 zeros that will live long; on a CPU, on huge pages where the system offers them.
at::Tensor large_zeros(std::int64_t size, at::Device device);

/// A CPU tensor, or none, on `device`. To a GPU it goes through pinned memory, without a wait.
at::Tensor upload(const at::Tensor& tensor, at::Device device);

/// Likewise, over a GPU tensor of the same shape.
void upload_into(const at::Tensor& target, const at::Tensor& tensor);

/// A copy of `bytes` on `device`, likewise.
at::Tensor upload_bytes(std::span<const std::byte> bytes, at::Device device);

/// Uploads the offsets and the dropout keys of a batch, which keeps them for the operations.
void upload_layout(const data::Packed& batch, at::Device device);

/// Uploads those of `batch` over what `uploaded` keeps, which has the same shape.
void upload_layout_into(const data::Packed& uploaded, const data::Packed& batch);

/// A copy of `indices` on the CPU.
at::Tensor index_tensor(const std::vector<std::int64_t>& indices);

/// Likewise, uploaded to the device of `like`.
at::Tensor index_tensor(const std::vector<std::int64_t>& indices, const at::Tensor& like);

/// A CPU tensor that will hold a copy of `tensor` once the device has come this far.
at::Tensor start_download(const at::Tensor& tensor);

}  // namespace nlptrain::ops
