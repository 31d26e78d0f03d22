#pragma once

#include <ATen/core/Tensor.h>

#include "nlptrain/kernels/gpu/kernels.h"

/// From tensors to the GPU's kernels.
namespace nlptrain::ops::gpu {

/// The type that products take and give, in the process's precision.
at::ScalarType activation_type();

/// The memory of a contiguous GPU tensor; null for an undefined one.
void* address_of(const at::Tensor& tensor);

template <class Value>
Value* pointer_to(const at::Tensor& tensor) {
  return static_cast<Value*>(address_of(tensor));
}

kernels::gpu::Element element_of(const at::Tensor& tensor);
kernels::gpu::Array array_of(const at::Tensor& tensor);

void launch(const kernels::gpu::Kernel& kernel, const kernels::gpu::Grid& grid);

}  // namespace nlptrain::ops::gpu
