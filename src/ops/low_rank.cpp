#include <ATen/ops/cat.h>

#include "autograd.h"
#include "gpu/operations.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/reference.h"
#include "nlptrain/ops/rounded_weights.h"

namespace nlptrain::ops {
namespace {

// One node of autograd's graph, which keeps the input and `rank` numbers a token for each block.
class LowRankTerm {
 public:
  LowRankTerm(at::Tensor input, LowRank term)
      : input_(std::move(input)),
        term_(std::move(term)),
        hidden_(times(input_, operand(term_.down).t()).mul_(term_.scale)) {}

  void add_to(const at::Tensor& output) const {
    for (std::size_t i = 0; i < term_.blocks.size(); ++i) {
      const at::Tensor up = operand(term_.blocks[i].up).t();
      if (output.is_cpu()) {
        add_product(columns_of(output, i), hidden_of(i), up);
      } else {
        columns_of(output, i).addmm_(hidden_of(i), up);
      }
    }
  }

  // The backward pass.
  Tensors operator()(const Tensors& grads) const {
    const at::Tensor output_grad = grads[0].contiguous();
    Tensors parts;
    for (std::size_t i = 0; i < term_.blocks.size(); ++i) {
      add_weight_gradient(term_.blocks[i].up, columns_of(output_grad, i), hidden_of(i));
      parts.push_back(times(columns_of(output_grad, i), operand(term_.blocks[i].up)));
    }
    const at::Tensor hidden_grad = at::cat(parts, 1).mul_(term_.scale);
    add_weight_gradient(term_.down, hidden_grad, input_);
    return {output_grad,
            input_.requires_grad() ? times(hidden_grad, operand(term_.down)) : at::Tensor()};
  }

 private:
  static at::Tensor operand(const at::Tensor& weight) {
    return weight.is_cpu() ? weight : RoundedWeights::of(weight);
  }
  static at::Tensor times(const at::Tensor& left, const at::Tensor& right) {
    return left.is_cpu() ? product(left, right) : gpu::product(left, right);
  }
  static void add_weight_gradient(const at::Tensor& weight, const at::Tensor& output_grad,
                                  const at::Tensor& input) {
    if (!is_trained(weight)) return;
    (weight.is_cpu() ? add_product : gpu::add_exact_product)(gradient_of(weight), output_grad.t(),
                                                             input);
  }

  [[nodiscard]] at::Tensor columns_of(const at::Tensor& output, std::size_t block) const {
    return output.narrow(1, term_.blocks[block].first_output, term_.blocks[block].up.size(0));
  }
  [[nodiscard]] at::Tensor hidden_of(std::size_t block) const {
    const std::int64_t rank = term_.blocks[block].up.size(1);
    return hidden_.narrow(1, static_cast<std::int64_t>(block) * rank, rank);
  }

  at::Tensor input_;
  LowRank term_;
  at::Tensor hidden_;
};

}  // namespace

at::Tensor adapted_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                          const LowRank& term, const Dropout& dropout) {
  if (!input.is_cpu()) {
    gpu::test_low_rank(term);
  } else if (!is_fusable(input)) {
    return reference::adapted_linear(input, weight, bias, term, dropout);
  }
  const at::Tensor operand = input.is_cpu() ? input : input.to(gpu::activation_type());
  // Its backward pass does not read it, so the term is added in place.
  const at::Tensor output = linear(operand, weight, bias);
  const at::Tensor dropped = ops::dropout(operand, dropout);
  const LowRankTerm node = untracked([&] { return LowRankTerm(dropped, term); });
  untracked([&] { node.add_to(output.variable_data()); });
  Tensors parameters{term.down};
  for (const LowRank::Block& block : term.blocks) parameters.push_back(block.up);
  return with_backward({output}, {output, dropped}, parameters, node)[0];
}

}  // namespace nlptrain::ops
