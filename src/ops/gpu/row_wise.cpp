// The fused operations that treat each token on its own.

#include "../autograd.h"
#include "batches.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/gpu_launch.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

namespace kernel = kernels::gpu;

// Where blocks add up the gradient of a vector. Atomic additions come in any order, so in
// deterministic mode each block has a row of its own, and `finish` adds those.
class ColumnSums {
 public:
  ColumnSums(const at::Tensor& parameter, std::int64_t blocks) {
    if (!is_trained(parameter)) return;
    gradient_ = gradient_of(parameter);
    if (is_deterministic()) rows_ = gradient_.new_zeros({blocks, stride(gradient_.numel())});
  }

  // Rounded up, so that every row is aligned as the first is.
  static std::int64_t stride(std::int64_t width) {
    constexpr std::int64_t kLanes = kernel::Tiling::kLanes;
    return is_deterministic() ? divide_rounding_up(width, kLanes) * kLanes : 0;
  }

  [[nodiscard]] kernel::Array array() const {
    return array_of(rows_.defined() ? rows_ : gradient_);
  }

  void finish() const {
    if (rows_.defined()) gradient_.add_(rows_.sum(0).narrow(0, 0, gradient_.numel()));
  }

 private:
  at::Tensor gradient_;
  at::Tensor rows_;
};

struct Tiles {
  kernel::Tiling tiling;
  kernel::Grid grid;

  [[nodiscard]] std::int64_t down() const {
    return divide_rounding_up(tiling.rows, tiling.rows_per_tile);
  }
};

// Of the first `width` columns, or of all.
Tiles tiles_of(const at::Tensor& matrix, std::optional<std::int64_t> width = {}) {
  // Enough to fill a GPU. More would each add their sums to the same few addresses.
  constexpr std::int64_t kEnoughTiles = 2048;
  kernel::Tiling tiling{matrix.size(0), width.value_or(matrix.size(1)), matrix.size(1)};
  tiling.rows_per_tile = std::max<std::int64_t>(
      divide_rounding_up(tiling.rows * tiling.tiles_across(), kEnoughTiles), 1);
  tiling.sums_stride = ColumnSums::stride(tiling.width);
  return {tiling,
          {divide_rounding_up(tiling.rows, tiling.rows_per_tile) * tiling.tiles_across(),
           std::min<std::int64_t>(tiling.width, kernel::Tiling::kColumns)}};
}

kernel::Grid by_rows(const at::Tensor& tensor) {
  return {tensor.size(0), tensor.size(1)};
}

at::Tensor dropped(const at::Tensor& input, const DeviceDropout& dropout) {
  const at::Tensor source = input.contiguous();
  const at::Tensor output = fresh_like(source);
  launch(kernel::Drop{source.size(1), array_of(source), array_of(output), dropout.mask()},
         by_rows(source));
  return output;
}

struct ActivationInputs {
  at::Tensor input;
  at::Tensor bias;
  DeviceDropout dropout;
  kernels::Activation form;

  // The output, or given its gradient the input's.
  [[nodiscard]] at::Tensor run(const at::Tensor& output_grad) const {
    const std::int64_t width = input.size(1) / kernels::inputs_per_output(form);
    const at::Tensor result =
        output_grad.defined() ? fresh_like(input) : input.new_empty({input.size(0), width});
    const Tiles tiles = tiles_of(output_grad.defined() ? output_grad : result);
    const ColumnSums bias_grad(output_grad.defined() ? bias : at::Tensor(), tiles.down());
    launch(kernel::Activate{.tiling = tiles.tiling,
                            .input = array_of(input),
                            .bias = array_of(bias),
                            .output_grad = array_of(output_grad),
                            .result = array_of(result),
                            .bias_grad = bias_grad.array(),
                            .mask = dropout.mask(),
                            .form = form},
           tiles.grid);
    bias_grad.finish();
    return result;
  }

  Tensors operator()(const Tensors& grads) const { return {run(dense(grads[0]))}; }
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
    const std::int64_t rows = sum.size(0);
    const std::int64_t width = sum.size(1);
    const at::Tensor sum_grad = dense(grads[0]);
    const at::Tensor normed_grad = dense(grads[1]);
    const at::Tensor input_grad = sum.new_empty(sum.sizes(), input_type);
    const at::Tensor residual_grad =
        residual_type ? sum.new_empty(sum.sizes(), *residual_type) : at::Tensor();
    const std::int64_t blocks = divide_rounding_up(rows, kernel::AddNormBackward::kRowsPerBlock);
    const std::array sums{ColumnSums(norm.gain, blocks), ColumnSums(norm.shift, blocks),
                          ColumnSums(bias, blocks)};
    launch(kernel::AddNormBackward{.rows = rows,
                                   .width = width,
                                   .sum = array_of(sum),
                                   .statistics = pointer_to<float>(statistics),
                                   .gain = array_of(norm.gain),
                                   .normed_grad = array_of(normed_grad),
                                   .sum_grad = array_of(sum_grad),
                                   .centres = norm.centres,
                                   .mask = dropout.mask(),
                                   .residual_grad = array_of(residual_grad),
                                   .input_grad = array_of(input_grad),
                                   .gain_grad = sums[0].array(),
                                   .shift_grad = sums[1].array(),
                                   .bias_grad = sums[2].array(),
                                   .sums_stride = ColumnSums::stride(width)},
           {blocks, width});
    for (const ColumnSums& one : sums) one.finish();
    return {input_grad, residual_grad};
  }
};

}  // namespace

void add_bias_gradient(const at::Tensor& bias, const at::Tensor& output_grad) {
  if (!is_trained(bias)) return;
  const at::Tensor rows = output_grad.contiguous();
  const Tiles tiles = tiles_of(rows, bias.size(0));
  const ColumnSums sums(bias, tiles.down());
  launch(kernel::AddColumnSums{tiles.tiling, array_of(rows), sums.array()}, tiles.grid);
  sums.finish();
}

at::Tensor dropout(const at::Tensor& input, const Dropout& dropout) {
  test_dropout(input);
  const DeviceDropout mask(dropout, input.device());
  return with_backward(
      {untracked([&] { return dropped(input, mask); })}, {input}, {},
      [mask](const Tensors& grads) { return Tensors{dropped(grads[0], mask)}; })[0];
}

at::Tensor activate(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                    kernels::Activation form) {
  test_activate(input, bias, dropout, form);
  const ActivationInputs inputs{dense(input), bias, {dropout, input.device()}, form};
  return with_backward({inputs.run({})}, {inputs.input}, {bias}, inputs)[0];
}

Normed add_norm(const Branch& branch, const Norm& norm) {
  test_add_norm(branch, norm);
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
                                .centres = norm.centres,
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
