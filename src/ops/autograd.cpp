#include "autograd.h"

#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/custom_function.h>

namespace nlptrain::ops {
namespace {

using torch::autograd::AutogradContext;

struct Closure : torch::CustomClassHolder {
  Tensors outputs;
  Backward backward;
  // Per tensor given to autograd, which input it is; parameters have none.
  std::vector<std::optional<std::size_t>> input_of;
};

struct ClosureFunction : torch::autograd::Function<ClosureFunction> {
  static Tensors forward(AutogradContext* context, at::TensorList /*tracked*/,
                         const c10::intrusive_ptr<Closure>& closure) {
    context->set_materialize_grads(false);
    context->saved_data["closure"] = c10::IValue::make_capsule(closure);
    // History goes on fresh aliases. On the tensors that the closure holds it would form a cycle.
    Tensors aliases = std::move(closure->outputs);
    for (at::Tensor& alias : aliases) alias = alias.variable_data();
    return aliases;
  }

  static Tensors backward(AutogradContext* context, const Tensors& output_grads) {
    const auto closure =
        c10::static_intrusive_pointer_cast<Closure>(context->saved_data.at("closure").toCapsule());
    const Tensors input_grads = std::exchange(closure->backward, {})(output_grads);
    Tensors grads;
    for (const auto& input : closure->input_of)
      grads.push_back(input ? input_grads.at(*input) : at::Tensor());
    grads.emplace_back();  // For `closure`.
    return grads;
  }
};

}  // namespace

Tensors with_backward(const Tensors& outputs, const Tensors& inputs, const Tensors& parameters,
                      Backward backward) {
  if (!at::GradMode::is_enabled()) return outputs;
  auto closure = c10::make_intrusive<Closure>();
  Tensors tracked;
  for (std::size_t i = 0; i < inputs.size() + parameters.size(); ++i) {
    const bool is_input = i < inputs.size();
    const at::Tensor& tensor = is_input ? inputs[i] : parameters[i - inputs.size()];
    if (!is_trained(tensor)) continue;
    tracked.push_back(tensor);
    closure->input_of.push_back(is_input ? std::optional(i) : std::nullopt);
  }
  if (tracked.empty()) return outputs;
  closure->outputs = outputs;
  closure->backward = std::move(backward);
  return ClosureFunction::apply(at::TensorList(tracked), closure);
}

at::Tensor gradient_of(const at::Tensor& parameter) {
  if (!parameter.grad().defined()) parameter.mutable_grad() = at::zeros_like(parameter);
  return parameter.grad();
}

void add_gradient(const at::Tensor& parameter, const at::Tensor& gradient) {
  if (is_trained(parameter)) gradient_of(parameter).add_(gradient);
}

void add_gradients(const Tensors& parameters, const at::Tensor& rows) {
  for (std::int64_t i = 0; i < std::ssize(parameters); ++i) add_gradient(parameters[i], rows[i]);
}

}  // namespace nlptrain::ops
