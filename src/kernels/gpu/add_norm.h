#pragma once

#include <cmath>

#include "kernels/gpu/quads.h"

namespace nlptrain::kernels::gpu {

template <class Team>
NLPTRAIN_PORTABLE void run(const AddNormForward& op, const Team& team, std::int64_t row) {
  const RowMask kept(op.mask, row);
  const std::int64_t start = row * op.width;
  const auto width = static_cast<float>(op.width);

  float total = 0;
  for_each_quad(team, op.width, [&](const Place& at) {
    const Quad input = at.load(op.input, start);
    const Quad bias = at.load(op.bias);
    Quad sum = at.load(op.residual, start);
    for (int lane = 0; lane < kQuad; ++lane) {
      sum[lane] += (input[lane] + bias[lane]) * kept.factor(at.column + lane);
      total += sum[lane];
    }
    at.store(sum, op.sum, start);
  });
  const float mean = team.sum(total) / width;

  float squares = 0;
  for_each_quad(team, op.width, [&](const Place& at) {
    const Quad sum = at.load(op.sum, start);
    for (int lane = 0; lane < kQuad; ++lane) {
      if (lane < at.count) squares += (sum[lane] - mean) * (sum[lane] - mean);
    }
  });
  const float inverse_deviation = 1 / std::sqrt(team.sum(squares) / width + op.epsilon);

  for_each_quad(team, op.width, [&](const Place& at) {
    const Quad sum = at.load(op.sum, start);
    const Quad gain = at.load(op.gain);
    Quad normed = at.load(op.shift);
    for (int lane = 0; lane < kQuad; ++lane)
      normed[lane] += (sum[lane] - mean) * inverse_deviation * gain[lane];
    at.store(normed, op.normed, start);
  });
  if (team.thread() != 0) return;
  op.statistics[2 * row] = mean;
  op.statistics[2 * row + 1] = inverse_deviation;
}

template <class Team>
NLPTRAIN_PORTABLE void backward_of_row(const AddNormBackward& op, const Team& team,
                                       std::int64_t row) {
  const RowMask kept(op.mask, row);
  const std::int64_t start = row * op.width;
  const float mean = op.statistics[2 * row];
  const float inverse_deviation = op.statistics[2 * row + 1];

  // The norm removes a row's mean and its length, so it removes those parts of the gradient too.
  float along_ones = 0;
  float along_row = 0;
  for_each_quad(team, op.width, [&](const Place& at) {
    const Quad sum = at.load(op.sum, start);
    const Quad grad = at.load(op.normed_grad, start);
    const Quad gain = at.load(op.gain);
    for (int lane = 0; lane < kQuad; ++lane) {
      along_ones += grad[lane] * gain[lane];
      along_row += grad[lane] * gain[lane] * (sum[lane] - mean) * inverse_deviation;
    }
  });
  along_ones = team.sum(along_ones) / static_cast<float>(op.width);
  along_row = team.sum(along_row) / static_cast<float>(op.width);

  const std::int64_t sums = row / op.rows_per_block * 3 * op.width;
  const Array earlier = row % op.rows_per_block == 0 ? Array() : op.parameter_grads;
  for_each_quad(team, op.width, [&](const Place& at) {
    const Quad sum = at.load(op.sum, start);
    const Quad grad = at.load(op.normed_grad, start);
    const Quad gain = at.load(op.gain);
    Quad residual_grad = at.load(op.sum_grad, start);
    Quad input_grad;
    Quad gain_grad = at.load(earlier, sums);
    Quad shift_grad = at.load(earlier, sums + op.width);
    Quad bias_grad = at.load(earlier, sums + 2 * op.width);
    for (int lane = 0; lane < kQuad; ++lane) {
      const float unit = (sum[lane] - mean) * inverse_deviation;
      residual_grad[lane] +=
          (grad[lane] * gain[lane] - along_ones - unit * along_row) * inverse_deviation;
      input_grad[lane] = residual_grad[lane] * kept.factor(at.column + lane);
      gain_grad[lane] += grad[lane] * unit;
      shift_grad[lane] += grad[lane];
      bias_grad[lane] += input_grad[lane];
    }
    at.store(residual_grad, op.residual_grad, start);
    at.store(input_grad, op.input_grad, start);
    at.store(gain_grad, op.parameter_grads, sums);
    at.store(shift_grad, op.parameter_grads, sums + op.width);
    at.store(bias_grad, op.parameter_grads, sums + 2 * op.width);
  });
}

template <class Team>
NLPTRAIN_PORTABLE void run(const AddNormBackward& op, const Team& team, std::int64_t block) {
  const std::int64_t first = block * op.rows_per_block;
  for (std::int64_t row = first; row < first + op.rows_per_block && row < op.rows; ++row)
    backward_of_row(op, team, row);
}

}  // namespace nlptrain::kernels::gpu
