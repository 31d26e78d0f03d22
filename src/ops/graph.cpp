// What needs to look into autograd's graph: recomputation, and telling when a gradient is complete.

#include <c10/core/AutogradState.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/functions/accumulate_grad.h>
#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>
#include <list>
#include <unordered_set>

#include "autograd.h"
#include "nlptrain/core/error.h"
#include "nlptrain/ops/backward.h"

namespace nlptrain::ops {
namespace {

using torch::autograd::AccumulateGrad;
using torch::autograd::Node;

// The 1 that `backward` began with, if it was given no loss scale.
thread_local at::Tensor unit_gradient;

// A leaf's node runs after all that use the leaf, also where those add its gradient themselves.
std::vector<AccumulateGrad*> leaves_behind(const Tensors& outputs) {
  std::vector<AccumulateGrad*> leaves;
  std::unordered_set<Node*> seen{nullptr};
  std::vector<Node*> waiting;
  waiting.reserve(outputs.size());
  for (const at::Tensor& output : outputs) waiting.push_back(output.grad_fn().get());
  while (!waiting.empty()) {
    Node* node = waiting.back();
    waiting.pop_back();
    if (!seen.insert(node).second) continue;
    if (auto* leaf = dynamic_cast<AccumulateGrad*>(node)) leaves.push_back(leaf);
    for (const auto& edge : node->next_edges()) waiting.push_back(edge.function.get());
  }
  return leaves;
}

// The same values with no history, so that a backward pass stops here and leaves a gradient.
Tensors as_leaves(Tensors tensors) {
  for (at::Tensor& tensor : tensors) {
    if (tensor.defined()) tensor = tensor.variable_data().requires_grad_(tensor.requires_grad());
  }
  return tensors;
}

// Calls back after its node has run, for as long as it lives.
class AfterNode {
 public:
  AfterNode(Node& node, std::function<void()> callback)
      : node_(node), key_(node.add_post_hook(std::make_unique<Hook>(std::move(callback)))) {}
  AfterNode(const AfterNode&) = delete;
  AfterNode& operator=(const AfterNode&) = delete;
  ~AfterNode() { node_.del_post_hook(key_); }

 private:
  struct Hook final : torch::autograd::FunctionPostHook {
    explicit Hook(std::function<void()> work) : callback(std::move(work)) {}
    Tensors operator()(const Tensors& outputs, const Tensors& /*inputs*/) override {
      callback();
      return outputs;
    }
    std::function<void()> callback;
  };

  Node& node_;
  std::uintptr_t key_;
};

}  // namespace

Tensors with_recomputation(const std::function<Tensors(const Tensors&)>& work,
                           const Tensors& inputs) {
  if (!at::GradMode::is_enabled()) return work(inputs);
  const Tensors leaves = as_leaves(inputs);
  // The first run's history is dropped at once. It only shows which parameters the work uses, so
  // that their gradients do not pass for complete before the second run.
  Tensors outputs = work(leaves);
  Tensors parameters;
  for (const AccumulateGrad* leaf : leaves_behind(outputs)) {
    const auto is_this = [&](const at::Tensor& input) { return input.is_same(leaf->variable); };
    if (std::ranges::none_of(leaves, is_this)) parameters.push_back(leaf->variable);
  }
  for (at::Tensor& output : outputs) output = output.variable_data();

  return with_backward(outputs, inputs, parameters, [work, leaves](const Tensors& grads) {
    const at::AutoGradMode with_history(true);
    torch::autograd::backward(work(leaves), grads);
    Tensors input_grads;
    for (const at::Tensor& leaf : leaves)
      input_grads.push_back(leaf.defined() ? leaf.grad() : leaf);
    return input_grads;
  });
}

// A GPU's number cannot be read without waiting. But sums pass on the very tensor that they get.
void require_unscaled(const at::Tensor& gradient, const at::Tensor& loss_scale) {
  const at::Tensor& first = loss_scale.defined() ? loss_scale : unit_gradient;
  if (gradient.is_cpu() ? gradient.item<float>() != 1
                        : !first.defined() || !gradient.is_alias_of(first))
    throw Error("a vocabulary loss can be scaled only through its `scale`");
}

// On one thread, autograd runs its nodes from the newest to the oldest.
at::Tensor before_backward(const at::Tensor& tensor, std::function<void()> work) {
  return with_backward({tensor}, {tensor}, {}, [work = std::move(work)](const Tensors& grads) {
    work();
    return grads;
  })[0];
}

void backward(const at::Tensor& loss, const at::Tensor& loss_scale, GradientListener* listener) {
  c10::AutogradState& state = c10::AutogradState::get_tls_state();
  const auto restore = c10::make_scope_exit([&state, before = state.get_multithreading_enabled()] {
    state.set_multithreading_enabled(before);
  });
  state.set_multithreading_enabled(false);

  // A recomputed layer's own pass reaches the leaves too, but only the outer one is final.
  int outer_pass = -1;
  std::list<AfterNode> hooks;
  if (listener != nullptr && loss.grad_fn()) {
    hooks.emplace_back(*loss.grad_fn(),
                       [&] { outer_pass = torch::autograd::get_current_graph_task_id(); });
    for (AccumulateGrad* leaf : leaves_behind({loss})) {
      const at::Tensor gradient = gradient_of(leaf->variable);
      listener->expect(gradient);
      hooks.emplace_back(*leaf, [&, gradient] {
        if (torch::autograd::get_current_graph_task_id() == outer_pass)
          listener->complete(gradient);
      });
    }
  }
  const auto forget = c10::make_scope_exit([] { unit_gradient.reset(); });
  if (!loss_scale.defined()) unit_gradient = loss.new_ones(loss.sizes());
  loss.backward(loss_scale.defined() ? loss_scale : unit_gradient);
}

}  // namespace nlptrain::ops
