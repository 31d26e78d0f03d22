// Mixed precision. A weight is rounded each time it is used, so no copy of it can go stale.

#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>

#include "../autograd.h"
#include "nlptrain/ops/gpu_launch.h"
#include "operations.h"

namespace nlptrain::ops::gpu {

void add_exact_product(const at::Tensor& gradient, const at::Tensor& left,
                       const at::Tensor& right) {
  if (left.size(1) == 0) return;
  if (!gradient.is_contiguous() && gradient.t().is_contiguous()) {
    add_exact_product(gradient.t(), right.t(), left.t());
  } else if (left.scalar_type() == at::kFloat) {
    gradient.addmm_(left, right);
  } else {
    gradient.add_(at::mm(left, right, at::kFloat));
  }
}

at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  const at::Tensor operand = input.to(activation_type());
  const at::Tensor rounded = untracked([&] { return weight.to(activation_type()); });
  const at::Tensor output = untracked([&] {
    return bias.defined() ? at::addmm(bias.to(activation_type()), operand, rounded.t())
                          : operand.mm(rounded.t());
  });
  return with_backward({output}, {operand}, {weight, bias}, [=](const Tensors& grads) {
    if (is_trained(weight)) add_exact_product(gradient_of(weight), grads[0].t(), operand);
    if (is_trained(bias)) add_gradient(bias, grads[0].sum(0, /*keepdim=*/false, at::kFloat));
    return Tensors{operand.requires_grad() ? grads[0].mm(rounded) : at::Tensor()};
  })[0];
}

}  // namespace nlptrain::ops::gpu
