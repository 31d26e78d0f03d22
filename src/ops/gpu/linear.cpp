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
  const at::Tensor kept = is_trained(weight) ? operand : at::Tensor();
  const bool has_history = operand.requires_grad();
  // A frozen weight of another type is converted again, so that no second copy of a model is held.
const at::Tensor held = is_trained(weight) ? rounded : at::Tensor();
  return with_backward({output}, {operand}, {weight, bias}, [=](const Tensors& grads) {
    if (is_trained(weight)) add_exact_product(gradient_of(weight), grads[0].t(), kept);
    add_bias_gradient(bias, grads[0]);
    return Tensors{has_history ? product(grads[0], held.defined() ? held : RoundedWeights::of(weight)) : at::Tensor()};
  })[0];
}

}  // namespace nlptrain::ops::gpu
