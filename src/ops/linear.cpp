// The operations that need no kernel of their own. Autograd would build each weight gradient
// in a fresh tensor and then add it; these add it in place.

#include "autograd.h"
#include "gpu/operations.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/reference.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops {

at::Tensor embedding(const at::Tensor& table, const std::vector<std::int64_t>& ids) {
  const at::Tensor rows = index_tensor(ids, table);
  const at::Tensor output = untracked([&] { return table.index_select(0, rows); });
  return with_backward({output}, {}, {table}, [table, rows](const Tensors& grads) {
    gradient_of(table).index_add_(0, rows, grads[0]);
    return Tensors{};
  })[0];
}

at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  if (!input.is_cpu()) return gpu::linear(input, weight, bias);
  if (!is_fusable(input)) return reference::linear(input, weight, bias);
  const at::Tensor output = untracked([&] {
    const at::Tensor result = product(input, weight.t());
    return bias.defined() ? result.add_(bias) : result;
  });
  return with_backward(
      {output}, {input}, {weight, bias}, [input, weight, bias](const Tensors& grads) {
        if (is_trained(weight)) add_product(gradient_of(weight), grads[0].t(), input);
        if (is_trained(bias)) gradient_of(bias).add_(grads[0].sum(0));
        return Tensors{input.requires_grad() ? product(grads[0], weight) : at::Tensor()};
      })[0];
}

at::Tensor logits(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  const Float32Head head;
  return linear(input, weight, bias);
}

}  // namespace nlptrain::ops
