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

}  // namespace

at::Tensor keys_of(const data::Packed& batch, at::Device device) {
  static_assert(sizeof(RandomKey) == sizeof(std::int64_t));
  at::Tensor& keys = copy_of(batch).keys;
  if (!keys.defined())
    keys = upload_bytes(std::as_bytes(std::span(batch.keys)), device).view(at::kLong);
  return keys;
}

at::Tensor offsets_of(const data::Packed& batch, at::Device device) {
  at::Tensor& offsets = copy_of(batch).offsets;
  if (!offsets.defined()) {
    const std::vector<std::int32_t> narrow(batch.offsets.begin(), batch.offsets.end());
    offsets = upload_bytes(std::as_bytes(std::span(narrow)), device).view(at::kInt);
  }
  return offsets;
}

}  // namespace nlptrain::ops::gpu
