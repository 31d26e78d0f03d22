#include "nlptrain/ops/tensors.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/tensor.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "nlptrain/core/error.h"

namespace nlptrain::ops {

std::span<float> floats_of(const at::Tensor& tensor) {
  if (!tensor.is_cpu() || !tensor.is_contiguous()) throw Error("expected a contiguous CPU tensor");
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

// Fresh pages are already zero. Left untouched here, they are faulted in by the threads that use
// them.
at::Tensor large_zeros(std::int64_t size) {
  const std::size_t bytes = std::max<std::size_t>(size, 1) * sizeof(float);
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  ::madvise(pages, bytes, MADV_HUGEPAGE);
  return at::from_blob(pages, {size}, [bytes](void* start) { ::munmap(start, bytes); }, at::kFloat);
}

at::Tensor index_tensor(const std::vector<std::int64_t>& indices, const at::Tensor& like) {
  return at::tensor(indices, like.options().dtype(at::kLong));
}

}  // namespace nlptrain::ops
