#include "nlptrain/ops/recompute.h"

#include <algorithm>
#include <utility>

#include "autograd.h"

namespace nlptrain::ops {
namespace {

bool& is_enabled() {
  thread_local bool enabled = false;
  return enabled;
}

Tensors activations_of(const Branch& branch) {
  return branch.residual.defined() ? Tensors{branch.input, branch.residual} : Tensors{branch.input};
}

// The same values with no history, so that a backward pass stops here and leaves a gradient.
at::Tensor as_leaf(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  return tensor.variable_data().requires_grad_(tensor.requires_grad());
}

at::Tensor gradient_left_in(const at::Tensor& leaf) {
  return leaf.defined() ? leaf.grad() : at::Tensor();
}

}  // namespace

RecomputeGuard::RecomputeGuard(bool enabled) : previous_(std::exchange(is_enabled(), enabled)) {}

RecomputeGuard::~RecomputeGuard() {
  is_enabled() = previous_;
}

Branch recomputable(const Layer& layer, const Branch& input, const at::Tensor& context) {
  const Tensors inputs{input.input, input.residual, context};
  if (!is_enabled() || !at::GradMode::is_enabled() || std::ranges::none_of(inputs, is_trained))
    return layer(input, context);

  const Branch leaves{as_leaf(input.input), input.bias, as_leaf(input.residual), input.dropout};
  const auto run_again = [layer, leaves, context_leaf = as_leaf(context)](const Tensors& grads) {
    const at::AutoGradMode with_history(true);
    run_backward(activations_of(layer(leaves, context_leaf)), grads);
    return Tensors{gradient_left_in(leaves.input), gradient_left_in(leaves.residual),
                   gradient_left_in(context_leaf)};
  };
  Branch output = untracked([&] { return layer(input, context); });
  const Tensors tracked = with_backward(activations_of(output), inputs, {}, run_again);
  output.input = tracked.front();
  if (output.residual.defined()) output.residual = tracked.back();
  return output;
}

}  // namespace nlptrain::ops
