// The fused operations that treat each token on its own.

#include "../autograd.h"
#include "batches.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/gpu_launch.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

namespace kernel = kernels::gpu;

// A dropout with its keys on the GPU, which it keeps alive for the backward pass.
struct DeviceDropout {
  DeviceDropout(const Dropout& dropout, at::Device device) : rule(dropout.mask()) {
    if (rule.active()) keys = keys_of(*dropout.batch(), device);
  }

  [[nodiscard]] kernel::Mask mask() const {
    return {pointer_to<const RandomKey>(keys), rule.site, rule.threshold(), rule.scale()};
  }

  kernels::Dropout rule;
  at::Tensor keys;
};

kernel::Grid by_rows(const at::Tensor& tensor) {
  return {tensor.numel() / tensor.size(-1), tensor.size(-1)};
}

at::Tensor dropped(const at::Tensor& input, const DeviceDropout& dropout) {
  const at::Tensor source = input.contiguous();
  const at::Tensor output = fresh_like(source);
  kernel::Drop op{source.size(-1), array_of(source), array_of(output), dropout.mask()};
  if (source.dim() > 2) {
    op.heads = source.size(1);
    op.queries = source.size(2);
  }
  launch(op, by_rows(source));
  return output;
}

at::Tensor with_dropout(const at::Tensor& input, const DeviceDropout& dropout) {
  return with_backward(
      {untracked([&] { return dropped(input, dropout); })}, {input}, {},
      [dropout](const Tensors& grads) { return Tensors{dropped(grads[0], dropout)}; })[0];
}

struct GeluInputs {
  at::Tensor input;
  at::Tensor bias;
  DeviceDropout dropout;
  kernels::Gelu form;

  // The output, or given its gradient the input's.
  [[nodiscard]] at::Tensor run(const at::Tensor& output_grad) const {
    const at::Tensor result = fresh_like(input);
    launch(kernel::BiasGelu{input.size(1), array_of(input), array_of(bias), array_of(output_grad),
                            array_of(result), dropout.mask(), form},
           by_rows(input));
    return result;
  }

  Tensors operator()(const Tensors& grads) const {
    const at::Tensor input_grad = run(dense(grads[0]));
    if (is_trained(bias)) add_gradient(bias, input_grad.sum(0, /*keepdim=*/false, at::kFloat));
    return {input_grad};
  }
};

struct AddNormHistory {
  at::Tensor sum;
  at::Tensor statistics;
  at::Tensor bias;
  Norm norm;
  DeviceDropout dropout;
  at::ScalarType input_type;
  std::optional<at::ScalarType> residual_type;

  Tensors operator()(const Tensors& grads) const {
    // Enough to fill a GPU, and few enough that their sums stay in its cache.
    constexpr std::int64_t kMostBlocks = 1024;
    const std::int64_t rows = sum.size(0);
    const std::int64_t width = sum.size(1);
    const std::int64_t rows_per_block =
        std::max<std::int64_t>(divide_rounding_up(rows, kMostBlocks), 1);
    const std::int64_t blocks = divide_rounding_up(rows, rows_per_block);

    const at::Tensor sum_grad = dense(grads[0]);
    const at::Tensor normed_grad = dense(grads[1]);
    const at::Tensor input_grad = sum.new_empty(sum.sizes(), input_type);
    const at::Tensor residual_grad =
        residual_type ? sum.new_empty(sum.sizes(), *residual_type) : at::Tensor();
    const at::Tensor by_block = sum.new_empty({blocks, 3, width});
    launch(kernel::AddNormBackward{.rows = rows,
                                   .rows_per_block = rows_per_block,
                                   .width = width,
                                   .sum = array_of(sum),
                                   .statistics = pointer_to<float>(statistics),
                                   .gain = array_of(norm.gain),
                                   .normed_grad = array_of(normed_grad),
                                   .sum_grad = array_of(sum_grad),
                                   .mask = dropout.mask(),
                                   .residual_grad = array_of(residual_grad),
                                   .input_grad = array_of(input_grad),
                                   .parameter_grads = array_of(by_block)},
           {blocks, width});
    add_gradients({norm.gain, norm.shift, bias}, by_block.sum(0));
    return {input_grad, residual_grad};
  }
};

}  // namespace

at::Tensor dropout(const at::Tensor& input, const Dropout& dropout) {
  return with_dropout(input, {dropout, input.device()});
}

at::Tensor drop_weights(const at::Tensor& weights, const at::Tensor& tokens,
                        const Dropout& dropout) {
  DeviceDropout padded(dropout, weights.device());
  if (!padded.rule.active()) return weights;
  padded.keys = padded.keys.index_select(0, tokens);
  return with_dropout(weights, padded);
}

at::Tensor bias_gelu(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                     kernels::Gelu form) {
  const GeluInputs inputs{dense(input), bias, {dropout, input.device()}, form};
  return with_backward({inputs.run({})}, {inputs.input}, {bias}, inputs)[0];
}

Normed add_norm(const Branch& branch, const Norm& norm) {
  const at::Tensor input = dense(branch.input);
  const at::Tensor residual = dense(branch.residual);
  const at::Tensor normed = input.new_empty(input.sizes(), activation_type());
  const AddNormHistory history{
      .sum = input.new_empty(input.sizes(), at::kFloat),
      .statistics = input.new_empty({input.size(0), 2}, at::kFloat),
      .bias = branch.bias,
      .norm = norm,
      .dropout = {branch.dropout, input.device()},
      .input_type = input.scalar_type(),
      .residual_type = residual.defined() ? std::optional(residual.scalar_type()) : std::nullopt};
  launch(kernel::AddNormForward{.width = input.size(1),
                                .input = array_of(input),
                                .bias = array_of(branch.bias),
                                .residual = array_of(residual),
                                .gain = array_of(norm.gain),
                                .shift = array_of(norm.shift),
                                .epsilon = static_cast<float>(norm.epsilon),
                                .mask = history.dropout.mask(),
                                .sum = array_of(history.sum),
                                .normed = array_of(normed),
                                .statistics = pointer_to<float>(history.statistics)},
         by_rows(input));
  const Tensors outputs = with_backward({history.sum, normed}, {input, residual},
                                        {branch.bias, norm.gain, norm.shift}, history);
  return {outputs[0], outputs[1]};
}

}  // namespace nlptrain::ops::gpu
