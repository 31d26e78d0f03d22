#pragma once

#include <cmath>
#include <numbers>

#include "kernels/gpu/row_mask.h"
#include "kernels/gpu/tiles.h"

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
  const std::int64_t start = row * op.width;
  const Columns<Drop::kLanes> columns(op.width, start, op.input, op.output);
  for_each_place(team, columns, [&](const auto& at) {
    auto [values] = at.load(from(op.input, start));
    kept.apply(values, at.column);
    at.store(values, from(op.output, start));
  });
}

/// GELU is x times `share`, a distribution function whose slope is `density`.
struct Gate {
  float share;
  float density;
};

constexpr float kRootHalf = std::numbers::sqrt2_v<float> / 2;
constexpr float kPeakDensity = kRootHalf * std::numbers::inv_sqrtpi_v<float>;

/// The normal tail by Abramowitz and Stegun's 7.1.26, which is right to 1e-7. With the library's
/// `erf`, arithmetic and not memory would limit the kernel.
NLPTRAIN_PORTABLE Gate exact_gate(float x) {
  const float bell = quick_exp(-x * x / 2);
  const float t = quick_reciprocal(1 + 0.3275911F * kRootHalf * std::fabs(x));
  const float series =
      0.254829592F +
      t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F)));
  const float tail = t * series * bell / 2;
  return {x < 0 ? tail : 1 - tail, kPeakDensity * bell};
}

/// (1 + tanh u) / 2 is the logistic function of 2u.
NLPTRAIN_PORTABLE Gate tanh_gate(float x) {
  constexpr float kCubic = 0.044715F;
  const float share = quick_reciprocal(1 + quick_exp(-4 * kPeakDensity * x * (1 + kCubic * x * x)));
  return {share, 4 * kPeakDensity * share * (1 - share) * (1 + 3 * kCubic * x * x)};
}

template <Gelu kForm>
NLPTRAIN_PORTABLE Gate gate_at(float x) {
  return kForm == Gelu::kExact ? exact_gate(x) : tanh_gate(x);
}

template <Gelu kForm, bool kBackward, class Place>
NLPTRAIN_PORTABLE void gelu_down_columns(const BiasGelu& op, const Tile& tile, const Place& at) {
  const auto [bias] = at.load(op.bias);
  Floats<Tiling::kLanes> bias_grad;
  for (std::int64_t row = tile.first_row; row < tile.end_row; ++row) {
    const RowMask kept(op.mask, row);
    const std::int64_t start = row * op.tiling.stride;
    auto [input, result] =
        at.load(from(op.input, start), kBackward ? from(op.output_grad, start) : Array());
    for (int lane = 0; lane < Tiling::kLanes; ++lane) {
      const float x = input[lane] + bias[lane];
      const Gate gate = gate_at<kForm>(x);
      result[lane] = kBackward ? result[lane] * (gate.share + x * gate.density) : x * gate.share;
    }
    kept.apply(result, at.column);
    at.store(result, from(op.result, start));
    for (int lane = 0; lane < Tiling::kLanes; ++lane) bias_grad[lane] += result[lane];
  }
  if (kBackward) at.add(bias_grad, op.bias_grad);
}

template <class Team>
NLPTRAIN_PORTABLE void run(const BiasGelu& op, const Team& team, std::int64_t block) {
  using enum Gelu;
  const Tile tile(op.tiling, block, op.input, op.bias, op.output_grad, op.result, op.bias_grad);
  for_each_place(team, tile.columns, [&](const auto& at) {
    if (op.output_grad.data == nullptr) {
      op.form == kExact ? gelu_down_columns<kExact, false>(op, tile, at)
                        : gelu_down_columns<kTanh, false>(op, tile, at);
    } else {
      op.form == kExact ? gelu_down_columns<kExact, true>(op, tile, at)
                        : gelu_down_columns<kTanh, true>(op, tile, at);
    }
  });
}

}  // namespace nlptrain::kernels::gpu
