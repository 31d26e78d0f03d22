#include <ATen/ops/addmm.h>

#include <array>

#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/gpu_launch.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

// Whether each line along dimension `along` is dense and clear of the next.
bool lies_along(const at::Tensor& matrix, std::int64_t along) {
  const std::int64_t across = 1 - along;
  return (matrix.size(along) == 1 || matrix.stride(along) == 1) &&
         (matrix.size(across) == 1 || matrix.stride(across) >= matrix.size(along));
}

at::Tensor in_lines(const at::Tensor& matrix) {
  return lies_along(matrix, 1) || lies_along(matrix, 0) ? matrix : matrix.contiguous();
}

kernels::gpu::Matrix matrix_of(const at::Tensor& matrix) {
  const std::int64_t along = lies_along(matrix, 1) ? 1 : 0;
  const std::int64_t rows = matrix.size(1 - along);
  const std::int64_t columns = matrix.size(along);
  return {.array = {matrix.data_ptr(), element_of(matrix)},
          .rows = rows,
          .columns = columns,
          .stride = rows == 1 ? columns : matrix.stride(1 - along),
          .is_transposed = along == 0};
}

void multiply(const at::Tensor& result, const at::Tensor& left, const at::Tensor& right,
              const at::Tensor& bias, bool adds) {
  TORCH_CHECK(!left.is_cpu() && !right.is_cpu() && left.dtype() == right.dtype() &&
                  left.size(1) == right.size(0) && lies_along(result, 1) &&
                  result.size(0) == left.size(0) && result.size(1) == right.size(1),
              "these matrices cannot be multiplied on a GPU");
  const std::array operands{in_lines(left), in_lines(right)};
  gpu_backend()->multiply(
      {matrix_of(operands[0]), matrix_of(operands[1]), matrix_of(result), array_of(bias), adds});
}

bool is_for_libtorch(const at::Tensor& left, const at::Tensor& right) {
  return left.scalar_type() == at::kFloat || left.numel() == 0 || right.numel() == 0;
}

}  // namespace

at::Tensor product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias) {
  if (is_for_libtorch(left, right))
    return bias.defined() ? at::addmm(bias, left, right) : left.mm(right);
  const at::Tensor result = left.new_empty({left.size(0), right.size(1)});
  multiply(result, left, right, bias, /*adds=*/false);
  return result;
}

void add_exact_product(const at::Tensor& gradient, const at::Tensor& left,
                       const at::Tensor& right) {
  if (left.numel() == 0 || right.numel() == 0) return;
  if (!lies_along(gradient, 1) && lies_along(gradient, 0)) {
    add_exact_product(gradient.t(), right.t(), left.t());
  } else if (left.scalar_type() == at::kFloat) {
    gradient.addmm_(left, right);
  } else {
    multiply(gradient, left, right, {}, /*adds=*/true);
  }
}

}  // namespace nlptrain::ops::gpu
