#pragma once

#include <ATen/core/Tensor.h>

#include "nlptrain/data/packed.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/ops.h"

/// The parts of a batch that every layer needs on the GPU. Each is uploaded once.
namespace nlptrain::ops::gpu {

/// The bits of each token's key, as int64.
at::Tensor keys_of(const data::Packed& batch, at::Device device);

/// As int32.
at::Tensor offsets_of(const data::Packed& batch, at::Device device);

/// A dropout with its keys on the GPU, which it keeps alive for the backward pass.
struct DeviceDropout {
  DeviceDropout(const Dropout& dropout, at::Device device) : rule(dropout.mask()) {
    if (rule.active()) keys = keys_of(*dropout.batch(), device);
  }

  [[nodiscard]] kernels::gpu::Mask mask() const {
    return {pointer_to<const RandomKey>(keys), rule.site, rule.threshold(), rule.scale()};
  }

  kernels::Dropout rule;
  at::Tensor keys;
};

}  // namespace nlptrain::ops::gpu
