#pragma once

#include "batches.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/ops.h"

namespace nlptrain::ops::gpu {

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
