#pragma once

#include <cmath>
#include <limits>

#include "kernels/gpu/quads.h"

namespace nlptrain::kernels::gpu {

NLPTRAIN_PORTABLE Quad logits_at(const CrossEntropy& op, std::int64_t row, const Place& at) {
  Quad logits = at.load(op.logits, row * op.width);
  const Quad bias = at.load(op.bias);
  for (int lane = 0; lane < kQuad; ++lane) logits[lane] += bias[lane];
  return logits;
}

/// The softmax of a row is exp(logit - peak) / mass.
struct Softmax {
  float peak;
  float mass;
};

template <class Team>
NLPTRAIN_PORTABLE void write_gradient(const CrossEntropy& op, const Team& team, std::int64_t row,
                                      const Softmax& softmax) {
  const float scale = op.gradient_scale * (op.loss_scale == nullptr ? 1 : *op.loss_scale);
  const float spread = op.smoothing / static_cast<float>(op.classes);
  const float inverse_mass = 1 / softmax.mass;
  const std::int64_t label = op.labels[row];
  for_each_quad(team, op.classes, [&](const Place& at) {
    Quad values = logits_at(op, row, at);
    for (int lane = 0; lane < kQuad; ++lane) {
      const float target = spread + (at.column + lane == label ? 1 - op.smoothing : 0);
      values[lane] = scale * (std::exp(values[lane] - softmax.peak) * inverse_mass - target);
    }
    at.store(values, op.logits, row * op.width);
  });
  for_each_quad(team, op.width - op.classes,
                [&](const Place& at) { at.store({}, op.logits, row * op.width + op.classes); });
}

template <class Team>
NLPTRAIN_PORTABLE void run(const CrossEntropy& op, const Team& team, std::int64_t row) {
  const std::int64_t label = op.labels[row];
  // A row is too long to stay in the cache, so the peak and the mass are found in one pass.
  Softmax own{std::numeric_limits<float>::lowest(), 0};
  float of_label = 0;
  float total = 0;
  for_each_quad(team, op.classes, [&](const Place& at) {
    const Quad logits = logits_at(op, row, at);
    float peak = own.peak;
    for (int lane = 0; lane < kQuad; ++lane) {
      if (lane < at.count) peak = std::fmax(peak, logits[lane]);
    }
    own = {peak, own.mass * std::exp(own.peak - peak)};
    for (int lane = 0; lane < kQuad; ++lane) {
      if (lane < at.count) own.mass += std::exp(logits[lane] - peak);
      if (at.column + lane == label) of_label = logits[lane];
      total += logits[lane];
    }
  });
  const float peak = team.max(own.peak);
  const Softmax softmax{peak, team.sum(own.mass * std::exp(own.peak - peak))};

  float expected = team.sum(of_label);
  if (op.smoothing > 0)
    expected += op.smoothing * (team.sum(total) / static_cast<float>(op.classes) - expected);
  if (team.thread() == 0) op.losses[row] = std::log(softmax.mass) + (peak - expected);
  if (op.with_gradient) write_gradient(op, team, row, softmax);
}

}  // namespace nlptrain::kernels::gpu
