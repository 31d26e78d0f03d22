#include "nlptrain/ops/tensors.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/tensor.h>

#include <memory>

#include "nlptrain/core/error.h"
#include "nlptrain/core/pages.h"

namespace nlptrain::ops {

std::span<float> floats_of(const at::Tensor& tensor) {
  if (!tensor.is_cpu() || !tensor.is_contiguous()) throw Error("expected a contiguous CPU tensor");
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

at::Tensor large_zeros(std::int64_t size) {
  const auto pages = std::make_shared<Pages>(size * sizeof(float));
  return at::from_blob(pages->data(), {size}, [pages](void* /*data*/) {}, at::kFloat);
}

at::Tensor index_tensor(const std::vector<std::int64_t>& indices, const at::Tensor& like) {
  return at::tensor(indices, like.options().dtype(at::kLong));
}

}  // namespace nlptrain::ops
