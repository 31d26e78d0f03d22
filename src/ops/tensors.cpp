#include "nlptrain/ops/tensors.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <sys/mman.h>

#include <memory>

#include "nlptrain/core/error.h"

namespace nlptrain::ops {

std::span<float> floats_of(const at::Tensor& tensor) {
  if (!tensor.is_cpu() || !tensor.is_contiguous()) throw Error("expected a contiguous CPU tensor");
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

at::Tensor large_zeros(std::int64_t size) {
  constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  const at::Tensor tensor = at::empty({size}, at::kFloat);
  void* start = tensor.data_ptr();
  std::size_t bytes = tensor.nbytes();
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    ::madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return tensor.zero_();
}

at::Tensor index_tensor(const std::vector<std::int64_t>& indices, const at::Tensor& like) {
  return at::tensor(indices, like.options().dtype(at::kLong));
}

}  // namespace nlptrain::ops
