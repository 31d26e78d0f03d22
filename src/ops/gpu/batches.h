#pragma once

#include <ATen/core/Tensor.h>

#include "nlptrain/data/packed.h"

/// The parts of a batch that every layer needs on the GPU. Each is uploaded once.
namespace nlptrain::ops::gpu {

/// The bits of each token's key, as int64.
at::Tensor keys_of(const data::Packed& batch, at::Device device);

/// As int32.
at::Tensor offsets_of(const data::Packed& batch, at::Device device);

}  // namespace nlptrain::ops::gpu
