// The operations that need no kernel of their own. Autograd would build each weight gradient
// in a fresh tensor and then add it; these add it in place.

#include "autograd.h"
#include "gpu/operations.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/recompute.h"
#include "nlptrain/ops/reference.h"

namespace nlptrain::ops {

at::Tensor embedding(const at::Tensor& table, const at::Tensor& ids,
                     std::optional<std::int64_t> padding) {
  const at::Tensor output = untracked([&] {
    return table.index_select(0, ids).to(c10::promoteTypes(table.scalar_type(), at::kFloat));
  });
  return with_backward({output}, {}, {table}, [table, ids, padding](const Tensors& grads) {
    gradient_of(table).index_add_(0, ids,
                                  padding ? grads[0].mul(ids.ne(*padding).unsqueeze(1)) : grads[0]);
    return Tensors{};
  })[0];
}

at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  if (!input.is_cpu()) return gpu::linear(input, weight, bias);
  if (!is_fusable(input)) return reference::linear(input, weight, bias);
  const bool trains = at::GradMode::is_enabled();
  const at::Tensor operand = as_operand(input);
  const at::Tensor output = untracked([&] {
    const at::Tensor result =
        trains ? product(operand, weight.t()) : inference_product(operand, weight);
    return bias.defined() ? result.add_(bias) : result;
  });
  const Remade::Source kept = is_trained(weight) ? Remade::keep(input, operand) : nullptr;
  return with_backward(
      {output}, {input}, {weight, bias},
      [kept, weight, bias, has_history = input.requires_grad()](const Tensors& grads) {
        const at::Tensor output_grad = as_operand(grads[0]);
        if (is_trained(weight)) add_product(gradient_of(weight), output_grad.t(), kept());
        if (is_trained(bias)) gradient_of(bias).add_(grads[0].sum(0));
        return Tensors{has_history ? product(output_grad, weight) : at::Tensor()};
      })[0];
}

at::Tensor logits(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  const Float32Head head;
  return linear(input, weight, bias);
}

}  // namespace nlptrain::ops
