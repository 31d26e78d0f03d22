#pragma once

#include <cmath>
#include <numbers>

#include "kernels/gpu/quads.h"

/// Dropout and GELU.
namespace nlptrain::kernels::gpu {

template <class Team>
NLPTRAIN_PORTABLE void run(const Drop& op, const Team& team, std::int64_t row) {
  Mask mask = op.mask;
  std::int64_t token = row;
  if (op.heads > 0) {
    // As `kernels::Dropout::for_head`.
    mask.site = RandomKey(mask.site).with(row / op.queries % op.heads).bits();
    token = row / (op.heads * op.queries) * op.queries + row % op.queries;
  }
  const RowMask kept(mask, token);
  for_each_quad(team, op.width, [&](const Place& at) {
    Quad values = at.load(op.input, row * op.width);
    for (int lane = 0; lane < kQuad; ++lane) values[lane] *= kept.factor(at.column + lane);
    at.store(values, op.output, row * op.width);
  });
}

/// GELU is x times `share`, a distribution function whose slope is `density`.
struct Gate {
  float share;
  float density;
};

NLPTRAIN_PORTABLE Gate gate_at(float x, Gelu form) {
  constexpr float kRootHalf = std::numbers::sqrt2_v<float> / 2;
  constexpr float kPeakDensity = kRootHalf * std::numbers::inv_sqrtpi_v<float>;
  constexpr float kCubic = 0.044715F;
  if (form == Gelu::kExact)
    return {(1 + std::erf(x * kRootHalf)) / 2, kPeakDensity * std::exp(-x * x / 2)};
  const float bent = std::tanh(2 * kPeakDensity * x * (1 + kCubic * x * x));
  return {(1 + bent) / 2, kPeakDensity * (1 - bent * bent) * (1 + 3 * kCubic * x * x)};
}

template <class Team>
NLPTRAIN_PORTABLE void run(const BiasGelu& op, const Team& team, std::int64_t row) {
  const RowMask kept(op.mask, row);
  const std::int64_t start = row * op.width;
  for_each_quad(team, op.width, [&](const Place& at) {
    const Quad input = at.load(op.input, start);
    const Quad bias = at.load(op.bias);
    Quad result = at.load(op.output_grad, start);
    for (int lane = 0; lane < kQuad; ++lane) {
      const float x = input[lane] + bias[lane];
      if (op.output_grad.data == nullptr) {
        result[lane] = x * gate_at(x, op.form).share;
      } else {
        const Gate gate = gate_at(x, op.form);
        result[lane] *= gate.share + x * gate.density;
      }
      result[lane] *= kept.factor(at.column + lane);
    }
    at.store(result, op.result, start);
  });
}

}  // namespace nlptrain::kernels::gpu
