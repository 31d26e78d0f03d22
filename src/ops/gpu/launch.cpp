#include "nlptrain/core/error.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/gpu_launch.h"

namespace nlptrain::ops::gpu {

at::ScalarType activation_type() {
  if (product_precision() == Precision::kFloat32) return at::kFloat;
  return product_precision() == Precision::kBfloat16 ? at::kBFloat16 : at::kHalf;
}

void* address_of(const at::Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  if (tensor.is_cpu() || !tensor.is_contiguous()) throw Error("expected a contiguous GPU tensor");
  return tensor.data_ptr();
}

kernels::gpu::Element element_of(const at::Tensor& tensor) {
  using enum kernels::gpu::Element;
  if (tensor.scalar_type() == at::kFloat) return kFloat32;
  if (tensor.scalar_type() == at::kBFloat16) return kBfloat16;
  if (tensor.scalar_type() == at::kHalf) return kFloat16;
  throw Error("the GPU's kernels do not take {}", c10::toString(tensor.scalar_type()));
}

kernels::gpu::Array array_of(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  return {address_of(tensor), element_of(tensor)};
}

void launch(const kernels::gpu::Kernel& kernel, const kernels::gpu::Grid& grid) {
  if (grid.blocks > 0) gpu_backend()->launch(kernel, grid);
}

}  // namespace nlptrain::ops::gpu
