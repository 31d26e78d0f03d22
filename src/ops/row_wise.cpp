// The fused operations that treat each token on its own.

#include "autograd.h"
#include "gpu/operations.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/kernels/activation.h"
#include "nlptrain/kernels/add_norm.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/reference.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops {
namespace {

constexpr std::int64_t kBlockRows = 32;

float* data_or_null(const at::Tensor& tensor) {
  return tensor.defined() ? floats_of(tensor).data() : nullptr;
}

void for_row_blocks(const at::Tensor& matrix,
                    const std::function<void(const kernels::Rows&)>& work) {
  const std::int64_t width = matrix.size(1);
  parallel_blocks(matrix.size(0), kBlockRows,
                  [&](std::int64_t begin, std::int64_t end) { work({begin, end, width}); });
}

// Gives each block `count` zeroed rows to add to, and returns their sum over the blocks.
at::Tensor sum_over_row_blocks(const at::Tensor& matrix, std::int64_t count,
                               const std::function<void(const kernels::Rows&, float*)>& work) {
  const at::Tensor sums =
      matrix.new_zeros({divide_rounding_up(matrix.size(0), kBlockRows), count, matrix.size(1)});
  float* first = data_or_null(sums);
  for_row_blocks(matrix, [&](const kernels::Rows& rows) {
    work(rows, first + rows.begin / kBlockRows * count * rows.width);
  });
  return sums.sum(0);
}

at::Tensor dropped(const at::Tensor& input, const kernels::Dropout& mask) {
  const at::Tensor source = dense(input);
  const at::Tensor output = fresh_like(source);
  for_row_blocks(source, [&](const kernels::Rows& rows) {
    kernels::apply_dropout(rows, mask, data_or_null(source), data_or_null(output));
  });
  return output;
}

struct AddNormHistory {
  at::Tensor sum;
  at::Tensor statistics;
  at::Tensor bias;
  Norm norm;
  Dropout dropout;

  Tensors operator()(const Tensors& grads) const {
    const at::Tensor sum_grad = dense(grads[0]);
    const at::Tensor normed_grad =
        grads[1].defined() ? dense(grads[1]) : sum.new_zeros(sum.sizes());
    const at::Tensor residual_grad = fresh_like(sum);
    const at::Tensor input_grad = dropout.mask().active() ? fresh_like(sum) : residual_grad;
    const kernels::AddNormBackward op{.sum = data_or_null(sum),
                                      .statistics = data_or_null(statistics),
                                      .gain = data_or_null(norm.gain),
                                      .normed_grad = data_or_null(normed_grad),
                                      .sum_grad = data_or_null(sum_grad),
                                      .centres = norm.centres,
                                      .dropout = dropout.mask(),
                                      .residual_grad = data_or_null(residual_grad),
                                      .input_grad = data_or_null(input_grad)};
    const at::Tensor parameter_grads =
        sum_over_row_blocks(sum, 3, [&](const kernels::Rows& rows, float* sums) {
          kernels::add_norm_backward(rows, op, sums);
        });
    add_gradients({norm.gain, norm.shift, bias}, parameter_grads);
    return {input_grad, residual_grad};
  }
};

}  // namespace

at::Tensor dropout(const at::Tensor& input, const Dropout& dropout) {
  if (!dropout.mask().active()) return input;
  if (!input.is_cpu()) return gpu::dropout(input, dropout);
  if (!is_fusable(input)) return reference::dropout(input, dropout);
  return with_backward(
      {dropped(input, dropout.mask())}, {input}, {},
      [dropout](const Tensors& grads) { return Tensors{dropped(grads[0], dropout.mask())}; })[0];
}

at::Tensor activate(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                    kernels::Activation form) {
  if (!input.is_cpu()) return gpu::activate(input, bias, dropout, form);
  if (!is_fusable(input)) return reference::activate(input, bias, dropout, form);
  const at::Tensor source = dense(input);
  const at::Tensor output =
      source.new_empty({source.size(0), source.size(1) / kernels::inputs_per_output(form)});
  const kernels::Activate op{data_or_null(source), data_or_null(bias), dropout.mask(), form};
  for_row_blocks(output, [&](const kernels::Rows& rows) {
    kernels::activate_forward(rows, op, data_or_null(output));
  });

  return with_backward(
      {output}, {source}, {bias}, [source, bias, dropout, form](const Tensors& grads) {
        const at::Tensor output_grad = dense(grads[0]);
        const at::Tensor input_grad = fresh_like(source);
        const kernels::Activate same{data_or_null(source), data_or_null(bias), dropout.mask(),
                                     form};
        add_gradient(
            bias, sum_over_row_blocks(output_grad, 1, [&](const kernels::Rows& rows, float* sums) {
              kernels::activate_backward(rows, same, data_or_null(output_grad),
                                         data_or_null(input_grad), sums);
            })[0]);
        return Tensors{input_grad};
      })[0];
}

Normed add_norm(const Branch& branch, const Norm& norm) {
  if (!branch.input.is_cpu()) return gpu::add_norm(branch, norm);
  if (!is_fusable(branch.input)) return reference::add_norm(branch, norm);
  const at::Tensor input = dense(branch.input);
  const at::Tensor residual = dense(branch.residual);
  const at::Tensor normed = fresh_like(input);
  const AddNormHistory history{fresh_like(input), input.new_empty({input.size(0), 2}), branch.bias,
                               norm, branch.dropout};
  const kernels::AddNormForward op{.input = data_or_null(input),
                                   .bias = data_or_null(branch.bias),
                                   .residual = data_or_null(residual),
                                   .gain = data_or_null(norm.gain),
                                   .shift = data_or_null(norm.shift),
                                   .epsilon = static_cast<float>(norm.epsilon),
                                   .centres = norm.centres,
                                   .dropout = branch.dropout.mask(),
                                   .sum = data_or_null(history.sum),
                                   .normed = data_or_null(normed),
                                   .statistics = data_or_null(history.statistics)};
  for_row_blocks(input, [&](const kernels::Rows& rows) { kernels::add_norm_forward(rows, op); });

  const Tensors outputs = with_backward({history.sum, normed}, {input, residual},
                                        {branch.bias, norm.gain, norm.shift}, history);
  return {outputs[0], outputs[1]};
}

at::Tensor final_norm(const Branch& branch, const Norm& norm) {
  const Float32Head head;
  return add_norm(branch, norm).normed;
}

}  // namespace nlptrain::ops
