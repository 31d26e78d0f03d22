#include <ATen/ops/addmm.h>

#include <algorithm>
#include <array>

#include "../autograd.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/rounded_weights.h"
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

// False if ATen has to do it. Like PyTorch, this keeps a dimension of 1 away from cuBLASLt.
bool multiply_with_cublaslt(const at::Tensor& result, const at::Tensor& left,
                            const at::Tensor& right, const at::Tensor& bias, bool adds) {
  TORCH_CHECK(!left.is_cpu() && !right.is_cpu() && left.dtype() == right.dtype() &&
                  left.size(1) == right.size(0) && lies_along(result, 1) &&
                  result.size(0) == left.size(0) && result.size(1) == right.size(1),
              "these matrices cannot be multiplied on a GPU");
  if (std::min({left.size(0), left.size(1), right.size(1)}) <= 1) return false;
  const std::array operands{in_lines(left), in_lines(right)};
  return gpu_backend()->multiply(
      {matrix_of(operands[0]), matrix_of(operands[1]), matrix_of(result), array_of(bias), adds});
}

}  // namespace

at::Tensor product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias) {
  if (left.scalar_type() != at::kFloat) {
    const at::Tensor result = left.new_empty({left.size(0), right.size(1)});
    if (multiply_with_cublaslt(result, left, right, bias, /*adds=*/false)) return result;
  }
  return bias.defined() ? at::addmm(bias, left, right) : left.mm(right);
}

void add_exact_product(const at::Tensor& gradient, const at::Tensor& left,
                       const at::Tensor& right) {
  if (left.numel() == 0 || right.numel() == 0) return;
  if (!lies_along(gradient, 1) && lies_along(gradient, 0)) {
    add_exact_product(gradient.t(), right.t(), left.t());
  } else if (left.scalar_type() == at::kFloat ||
             !multiply_with_cublaslt(gradient, left, right, {}, /*adds=*/true)) {
    gradient.addmm_(left.to(at::kFloat), right.to(at::kFloat));
  }
}

at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  test_linear(weight, bias);
  const at::Tensor operand = input.to(activation_type());
  const at::Tensor rounded = RoundedWeights::of(weight);
  const at::Tensor output =
      untracked([&] { return product(operand, rounded.t(), RoundedWeights::of(bias)); });
  const at::Tensor kept = is_trained(weight) ? operand : at::Tensor();
  const bool has_history = operand.requires_grad();
  // A frozen weight of another type is converted again, so that no second copy of a model is held.
  const at::Tensor held = is_trained(weight) ? rounded : at::Tensor();
  return with_backward({output}, {operand}, {weight, bias}, [=](const Tensors& grads) {
    if (is_trained(weight)) add_exact_product(gradient_of(weight), grads[0].t(), kept);
    add_bias_gradient(bias, grads[0]);
    return Tensors{has_history
                       ? product(grads[0], held.defined() ? held : RoundedWeights::of(weight))
                       : at::Tensor()};
  })[0];
}

}  // namespace nlptrain::ops::gpu
