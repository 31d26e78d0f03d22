#include "nlptrain/ops/tensors.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <memory>

#include "nlptrain/core/error.h"
#include "nlptrain/core/pages.h"
#include "nlptrain/ops/gpu_backend.h"

namespace nlptrain::ops {
namespace {

at::Tensor host_copy_of(std::span<const std::byte> bytes, at::ScalarType type) {
  const at::Tensor copy =
      at::empty({static_cast<std::int64_t>(bytes.size() / at::elementSize(type))}, type);
  std::ranges::copy(bytes, static_cast<std::byte*>(copy.data_ptr()));
  return copy;
}

}  // namespace

std::span<float> floats_of(const at::Tensor& tensor) {
  if (!tensor.is_cpu() || !tensor.is_contiguous()) throw Error("expected a contiguous CPU tensor");
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

at::Tensor on_host(const at::Tensor& tensor) {
  return tensor.to(at::kFloat).contiguous().cpu();
}

void edit_on_host(const at::Tensor& tensor, const std::function<void(std::span<float>)>& edit) {
  const at::Tensor host = on_host(tensor);
  edit(floats_of(host));
  if (!host.is_same(tensor)) tensor.copy_(host);
}

at::Tensor large_zeros(std::int64_t size, at::Device device) {
  if (!device.is_cpu()) return at::zeros({size}, at::TensorOptions(at::kFloat).device(device));
  const auto pages = std::make_shared<Pages>(size * sizeof(float));
  return at::from_blob(pages->data(), {size}, [pages](void* /*data*/) {}, at::kFloat);
}

at::Tensor upload(const at::Tensor& tensor, at::Device device) {
  if (device.is_cpu() || !tensor.defined()) return tensor;
  const at::Tensor target = at::empty(tensor.sizes(), tensor.options().device(device));
  upload_into(target, tensor);
  return target;
}

// LibTorch keeps pinned memory from being used again until the copy has been made.
void upload_into(const at::Tensor& target, const at::Tensor& tensor) {
  if (tensor.defined())
    target.copy_(gpu_backend()->pinned_like(tensor).copy_(tensor), /*non_blocking=*/true);
}

at::Tensor upload_bytes(std::span<const std::byte> bytes, at::Device device) {
  return upload(host_copy_of(bytes, at::kByte), device);
}

at::Tensor index_tensor(const std::vector<std::int64_t>& indices) {
  return host_copy_of(std::as_bytes(std::span(indices)), at::kLong);
}

at::Tensor index_tensor(const std::vector<std::int64_t>& indices, const at::Tensor& like) {
  return upload(index_tensor(indices), like.device());
}

at::Tensor start_download(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor.clone();
  return gpu_backend()->pinned_like(tensor).copy_(tensor, /*non_blocking=*/true);
}

}  // namespace nlptrain::ops
