#include "batches.h"

#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops::gpu {
namespace {

struct DeviceCopy {
  at::Tensor keys;
  at::Tensor offsets;
};

DeviceCopy& copy_of(const data::Packed& batch) {
  if (!batch.device_copy) batch.device_copy = std::make_shared<DeviceCopy>();
  return *static_cast<DeviceCopy*>(batch.device_copy.get());
}

at::Tensor host_keys(const data::Packed& batch) {
  static_assert(sizeof(RandomKey) == sizeof(std::int64_t));
  return upload_bytes(std::as_bytes(std::span(batch.keys)), at::kCPU).view(at::kLong);
}

at::Tensor host_offsets(const data::Packed& batch) {
  return index_tensor(batch.offsets).to(at::kInt);
}

}  // namespace

at::Tensor keys_of(const data::Packed& batch, at::Device device) {
  at::Tensor& keys = copy_of(batch).keys;
  if (!keys.defined()) keys = upload(host_keys(batch), device);
  return keys;
}

at::Tensor offsets_of(const data::Packed& batch, at::Device device) {
  at::Tensor& offsets = copy_of(batch).offsets;
  if (!offsets.defined()) offsets = upload(host_offsets(batch), device);
  return offsets;
}

}  // namespace nlptrain::ops::gpu

namespace nlptrain::ops {

void upload_layout(const data::Packed& batch, at::Device device) {
  if (device.is_cpu()) return;
  gpu::offsets_of(batch, device);
  if (!batch.keys.empty()) gpu::keys_of(batch, device);
}

void upload_layout_into(const data::Packed& uploaded, const data::Packed& batch) {
  upload_into(gpu::copy_of(uploaded).offsets, gpu::host_offsets(batch));
  if (!batch.keys.empty()) upload_into(gpu::copy_of(uploaded).keys, gpu::host_keys(batch));
}

}  // namespace nlptrain::ops
