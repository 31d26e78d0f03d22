#include "../autograd.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/rounded_weights.h"
#include "operations.h"
#include "self_tests.h"

namespace nlptrain::ops::gpu {

at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  test_linear(weight, bias);
  const at::Tensor operand = input.to(activation_type());
  const at::Tensor rounded = RoundedWeights::of(weight);
  const at::Tensor output =
      untracked([&] { return product(operand, rounded.t(), RoundedWeights::of(bias)); });
  return with_backward({output}, {operand}, {weight, bias}, [=](const Tensors& grads) {
    if (is_trained(weight)) add_exact_product(gradient_of(weight), grads[0].t(), operand);
    add_bias_gradient(bias, grads[0]);
    return Tensors{operand.requires_grad() ? product(grads[0], rounded) : at::Tensor()};
  })[0];
}

}  // namespace nlptrain::ops::gpu
