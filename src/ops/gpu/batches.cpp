#include "batches.h"

#include <ATen/ops/empty.h>

#include <algorithm>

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
  if (!keys.defined()) {
    const at::Tensor bits = at::empty({std::ssize(batch.keys)}, at::kLong);
    std::ranges::transform(batch.keys, bits.data_ptr<std::int64_t>(),
                           [](RandomKey key) { return static_cast<std::int64_t>(key.bits()); });
    keys = upload(bits, device);
  }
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
