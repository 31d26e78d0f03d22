#include "nlptrain/ops/recompute.h"

#include <algorithm>
#include <utility>

#include "autograd.h"

namespace nlptrain::ops {
namespace {

thread_local bool recomputes = false;
thread_local const Remade* latest_remade = nullptr;

Tensors activations_of(const Branch& branch) {
  return branch.residual.defined() ? Tensors{branch.input, branch.residual} : Tensors{branch.input};
}

}  // namespace

RecomputeGuard::RecomputeGuard(bool enabled) : previous_(std::exchange(recomputes, enabled)) {}

RecomputeGuard::~RecomputeGuard() {
  recomputes = previous_;
}

Remade::Remade(at::Tensor tensor, Source remake)
    : tensor_(std::move(tensor)),
      remake_(std::move(remake)),
      previous_(std::exchange(latest_remade, this)) {}

Remade::~Remade() {
  latest_remade = previous_;
}

Remade::Source Remade::keep(const at::Tensor& tensor, const at::Tensor& operand) {
  if (latest_remade != nullptr && latest_remade->tensor_.is_same(tensor))
    return [remake = latest_remade->remake_] { return untracked(remake); };
  return [operand] { return operand; };
}

Branch recomputable(const Layer& layer, const Branch& input, const at::Tensor& context) {
  const Tensors inputs{input.input, input.residual, context};
  if (!recomputes || !at::GradMode::is_enabled() || std::ranges::none_of(inputs, is_trained))
    return layer(input, context);

  // What the layer gives besides activations.
  const auto rest = std::make_shared<Branch>();
  const auto run = [layer, rest, bias = input.bias, dropout = input.dropout](const Tensors& given) {
    const Branch output = layer({given[0], bias, given[1], dropout}, given[2]);
    *rest = {.bias = output.bias, .dropout = output.dropout};
    return activations_of(output);
  };
  const Tensors activations = with_recomputation(run, inputs);
  return {activations.front(), rest->bias,
          activations.size() > 1 ? activations.back() : at::Tensor(), rest->dropout};
}

}  // namespace nlptrain::ops
