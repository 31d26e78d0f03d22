#pragma once

#include <cmath>
#include <limits>

#include "kernels/gpu/lanes.h"

namespace nlptrain::kernels::gpu {

/// One row of logits, with the bias added.
struct LogitRow {
  static constexpr int kLanes = CrossEntropy::kLanes;

  NLPTRAIN_PORTABLE LogitRow(const CrossEntropy& op, std::int64_t row)
      : logits(from(op.logits, row * op.width)),
        bias(op.bias),
        label(static_cast<int>(op.labels[row])),
        columns(op.classes, op.width, op.logits, op.bias) {}

  template <class Place>
  [[nodiscard]] NLPTRAIN_PORTABLE Floats<kLanes> load(const Place& at) const {
    auto [values, offsets] = at.load(logits, bias);
    for (int lane = 0; lane < kLanes; ++lane) values[lane] += offsets[lane];
    return values;
  }

  Array logits;
  Array bias;
  int label;
  Columns<kLanes> columns;
};

/// The softmax of a row is exp(logit - peak) / mass.
struct Softmax {
  float peak;
  float mass;
};

template <class Team>
NLPTRAIN_PORTABLE void write_gradient(const CrossEntropy& op, const Team& team, const LogitRow& row,
                                      const Softmax& softmax) {
  const float scale = op.gradient_scale * (op.loss_scale == nullptr ? 1 : *op.loss_scale);
  const float spread = op.smoothing / static_cast<float>(op.classes);
  const float inverse_mass = 1 / softmax.mass;
  for_each_place(team, row.columns, [&](const auto& at) {
    Floats<LogitRow::kLanes> values = row.load(at);
    for (int lane = 0; lane < LogitRow::kLanes; ++lane) {
      const float target = at.column + lane == row.label ? spread + (1 - op.smoothing) : spread;
      values[lane] = scale * (quick_exp(values[lane] - softmax.peak) * inverse_mass - target);
    }
    at.store(values, row.logits);
  });
  const Array padding = from(row.logits, op.classes);
  for_each_place(team, Columns<LogitRow::kLanes>(op.width - op.classes, 0, padding),
                 [&](const auto& at) { at.store({}, padding); });
}

template <class Team>
NLPTRAIN_PORTABLE void run(const CrossEntropy& op, const Team& team, std::int64_t block) {
  const LogitRow row(op, block);
  if (row.label < 0) {
    if (team.thread() == 0) op.losses[block] = 0;
    for_each_place(team, Columns<LogitRow::kLanes>(op.width, op.width, row.logits),
                   [&](const auto& at) { at.store({}, row.logits); });
    return;
  }
  const float of_label = row.load(RaggedPlace<LogitRow::kLanes>{row.label, 1})[0];
  // A row is too long to stay in the nearest cache, so the peak and the mass are found in one pass.
  Softmax own{std::numeric_limits<float>::lowest(), 0};
  float total = 0;
  for_each_place(team, row.columns, [&](const auto& at) {
    const Floats<LogitRow::kLanes> logits = row.load(at);
    float peak = own.peak;
    for (int lane = 0; lane < LogitRow::kLanes; ++lane) {
      if (at.has(lane)) peak = std::fmax(peak, logits[lane]);
    }
    own = {peak, own.mass * quick_exp(own.peak - peak)};
    for (int lane = 0; lane < LogitRow::kLanes; ++lane) {
      if (at.has(lane)) own.mass += quick_exp(logits[lane] - peak);
      total += logits[lane];
    }
  });
  // All threads have read the label's logit by now, so the gradient may replace it.
  const float peak = team.max(own.peak);
  const Softmax softmax{peak, team.sum(own.mass * quick_exp(own.peak - peak))};

  float expected = of_label;
  if (op.smoothing > 0)
    expected += op.smoothing * (team.sum(total) / static_cast<float>(op.classes) - expected);
  if (team.thread() == 0) op.losses[block] = std::log(softmax.mass) + (peak - expected);
  if (op.with_gradient) write_gradient(op, team, row, softmax);
}

}  // namespace nlptrain::kernels::gpu
