#pragma once

#include <cmath>

#include "kernels/gpu/row_mask.h"

namespace nlptrain::kernels::gpu {

template <class Team>
NLPTRAIN_PORTABLE void run(const AddNormForward& op, const Team& team, std::int64_t row) {
  constexpr int kLanes = AddNormForward::kLanes;
  const RowMask kept(op.mask, row);
  const std::int64_t start = row * op.width;
  const Columns<kLanes> columns(op.width, start, op.input, op.bias, op.residual, op.gain, op.shift,
                                op.sum, op.normed);
  const auto width = static_cast<float>(op.width);

  Floats<kLanes> sum;
  float total = 0;
  for_each_place(team, columns, [&](const auto& at) {
    const auto [input, bias, residual] =
        at.load(from(op.input, start), op.bias, from(op.residual, start));
    for (int lane = 0; lane < kLanes; ++lane) sum[lane] = input[lane] + bias[lane];
    kept.apply(sum, at.column);
    for (int lane = 0; lane < kLanes; ++lane) total += sum[lane] += residual[lane];
    at.store(sum, from(op.sum, start));
  });
  const float mean = op.centres ? team.sum(total) / width : 0;

  // A thread that has only one place still holds its sums.
  const auto recall_sum = [&](const auto& at) {
    if (columns.end > kLanes * team.threads()) sum = at.load(from(op.sum, start))[0];
  };
  float squares = 0;
  for_each_place(team, columns, [&](const auto& at) {
    recall_sum(at);
    for (int lane = 0; lane < kLanes; ++lane) {
      if (at.has(lane)) squares += (sum[lane] - mean) * (sum[lane] - mean);
    }
  });
  const float inverse_deviation = 1 / std::sqrt(team.sum(squares) / width + op.epsilon);

  for_each_place(team, columns, [&](const auto& at) {
    recall_sum(at);
    auto [gain, normed] = at.load(op.gain, op.shift);
    for (int lane = 0; lane < kLanes; ++lane)
      normed[lane] += (sum[lane] - mean) * inverse_deviation * gain[lane];
    at.store(normed, from(op.normed, start));
  });
  if (team.thread() != 0) return;
  op.statistics[2 * row] = mean;
  op.statistics[2 * row + 1] = inverse_deviation;
}

/// The backward pass of one block's rows.
class NormRows {
 public:
  static constexpr int kLanes = AddNormBackward::kLanes;
  static constexpr int kRows = AddNormBackward::kRowsPerBlock;
  /// The norm removes a row's mean and its length, so it removes those parts of the gradient too.
  /// Lane r has the part of row r that is along ones, and lane kRows + r that along the row itself.
  using Removed = Floats<2 * kRows>;

  NLPTRAIN_PORTABLE NormRows(const AddNormBackward& op, std::int64_t block)
      : op_(op), first_(block * kRows) {}

  template <class Place>
  NLPTRAIN_PORTABLE void measure(const Place& at, Removed& removed) const {
    const auto [gain] = at.load(op_.gain);
    NLPTRAIN_UNROLL
    for (int r = 0; r < kRows; ++r) {
      // The last row stands in for any past the end, so that no branch parts the loads.
      const Row row = row_at(std::min(first_ + r, op_.rows - 1));
      const auto [sum, grad] = at.load(from(op_.sum, row.start), from(op_.normed_grad, row.start));
      for (int lane = 0; lane < kLanes; ++lane) {
        if (op_.centres) removed[r] += grad[lane] * gain[lane];
        removed[kRows + r] += grad[lane] * gain[lane] * row.unit(sum[lane]);
      }
    }
  }

  template <class Place>
  NLPTRAIN_PORTABLE void write(const Place& at, const Removed& removed) const {
    const auto [gain] = at.load(op_.gain);
    const float per_column = 1 / static_cast<float>(op_.width);
    Floats<kLanes> gain_grad;
    Floats<kLanes> shift_grad;
    Floats<kLanes> bias_grad;
    NLPTRAIN_UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (first_ + r >= op_.rows) break;
      const Row row = row_at(first_ + r);
      const RowMask kept(op_.mask, first_ + r);
      auto [sum, grad, below] = at.load(from(op_.sum, row.start), from(op_.normed_grad, row.start),
                                        from(op_.sum_grad, row.start));
      for (int lane = 0; lane < kLanes; ++lane) {
        const float unit = row.unit(sum[lane]);
        const float unseen = (removed[r] + unit * removed[kRows + r]) * per_column;
        below[lane] += (grad[lane] * gain[lane] - unseen) * row.inverse_deviation;
        gain_grad[lane] += grad[lane] * unit;
        shift_grad[lane] += grad[lane];
      }
      at.store(below, from(op_.residual_grad, row.start));
      kept.apply(below, at.column);
      at.store(below, from(op_.input_grad, row.start));
      for (int lane = 0; lane < kLanes; ++lane) bias_grad[lane] += below[lane];
    }
    const std::int64_t first_sum = first_ / kRows * op_.sums_stride;
    at.add(gain_grad, from(op_.gain_grad, first_sum));
    at.add(shift_grad, from(op_.shift_grad, first_sum));
    at.add(bias_grad, from(op_.bias_grad, first_sum));
  }

 private:
  struct Row {
    std::int64_t start;
    float mean;
    float inverse_deviation;

    [[nodiscard]] NLPTRAIN_PORTABLE float unit(float sum) const {
      return (sum - mean) * inverse_deviation;
    }
  };

  [[nodiscard]] NLPTRAIN_PORTABLE Row row_at(std::int64_t row) const {
    return {row * op_.width, op_.statistics[2 * row], op_.statistics[2 * row + 1]};
  }

  const AddNormBackward& op_;
  std::int64_t first_;
};

template <class Team>
NLPTRAIN_PORTABLE void run(const AddNormBackward& op, const Team& team, std::int64_t block) {
  const Columns<NormRows::kLanes> columns(op.width, op.width, op.sum, op.gain, op.normed_grad,
                                          op.sum_grad, op.residual_grad, op.input_grad,
                                          op.gain_grad, op.shift_grad, op.bias_grad);
  const NormRows rows(op, block);
  NormRows::Removed removed;
  for_each_place(team, columns, [&](const auto& at) { rows.measure(at, removed); });
  removed = team.sum(removed);
  for_each_place(team, columns, [&](const auto& at) { rows.write(at, removed); });
}

}  // namespace nlptrain::kernels::gpu
