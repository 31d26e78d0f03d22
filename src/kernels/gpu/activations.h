#pragma once

#include <cmath>
#include <numbers>

#include "kernels/gpu/row_mask.h"
#include "kernels/gpu/tiles.h"

/// Dropout and the activations.
namespace nlptrain::kernels::gpu {

template <class Team>
NLPTRAIN_PORTABLE void run(const Drop& op, const Team& team, std::int64_t row) {
  const RowMask kept(op.mask, row);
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

NLPTRAIN_PORTABLE Gate logistic_gate(float x) {
  const float share = quick_reciprocal(1 + quick_exp(-x));
  return {share, share * (1 - share)};
}

template <Activation kForm>
NLPTRAIN_PORTABLE Gate gate_at(float x) {
  constexpr Activation kPlain = ungated(kForm);
  if (kPlain == Activation::kSilu) return logistic_gate(x);
  if (kPlain == Activation::kRelu) return {x > 0 ? 1.0F : 0.0F, 0};
  return kPlain == Activation::kGelu ? exact_gate(x) : tanh_gate(x);
}

template <Activation kForm, bool kBackward, class Place>
NLPTRAIN_PORTABLE void activate_down_columns(const Activate& op, const Tile& tile,
                                             const Place& at) {
  constexpr bool kGated = inputs_per_output(kForm) == 2;
  const auto [bias] = at.load(op.bias);
  Floats<Tiling::kLanes> bias_grad;
  for (std::int64_t row = tile.first_row; row < tile.end_row; ++row) {
    const RowMask kept(op.mask, row);
    const std::int64_t start = row * op.tiling.stride;
    const std::int64_t input_start = start * inputs_per_output(kForm);
    const std::int64_t second_half = input_start + op.tiling.width;
    auto [input, gated, result] =
        at.load(from(op.input, input_start), kGated ? from(op.input, second_half) : Array(),
                kBackward ? from(op.output_grad, start) : Array());
    if (kBackward) kept.apply(result, at.column);
    for (int lane = 0; lane < Tiling::kLanes; ++lane) {
      const float x = input[lane] + bias[lane];
      const Gate gate = gate_at<kForm>(x);
      const float factor = kGated ? gated[lane] : 1;
      gated[lane] = result[lane] * x * gate.share;  // Its gradient.
      result[lane] =
          factor * (kBackward ? result[lane] * (gate.share + x * gate.density) : x * gate.share);
    }
    if (!kBackward) kept.apply(result, at.column);
    at.store(result, from(op.result, kBackward ? input_start : start));
    if (kGated && kBackward) at.store(gated, from(op.result, second_half));
    for (int lane = 0; lane < Tiling::kLanes; ++lane) bias_grad[lane] += result[lane];
  }
  if (kBackward) at.add(bias_grad, from(op.bias_grad, tile.first_sum));
}

template <bool kBackward, class Place>
NLPTRAIN_PORTABLE void activate_in_form(const Activate& op, const Tile& tile, const Place& at) {
  using enum Activation;
  if (op.form == kGelu) activate_down_columns<kGelu, kBackward>(op, tile, at);
  if (op.form == kTanhGelu) activate_down_columns<kTanhGelu, kBackward>(op, tile, at);
  if (op.form == kRelu) activate_down_columns<kRelu, kBackward>(op, tile, at);
  if (op.form == kSilu) activate_down_columns<kSilu, kBackward>(op, tile, at);
  if (op.form == kGatedTanhGelu) activate_down_columns<kGatedTanhGelu, kBackward>(op, tile, at);
  if (op.form == kGatedGelu) activate_down_columns<kGatedGelu, kBackward>(op, tile, at);
  if (op.form == kGatedSilu) activate_down_columns<kGatedSilu, kBackward>(op, tile, at);
}

template <class Team>
NLPTRAIN_PORTABLE void run(const Activate& op, const Team& team, std::int64_t block) {
  const Tile tile(op.tiling, block, op.input, op.bias, op.output_grad, op.result, op.bias_grad);
  for_each_place(team, tile.columns, [&](const auto& at) {
    op.output_grad.data == nullptr ? activate_in_form<false>(op, tile, at)
                                   : activate_in_form<true>(op, tile, at);
  });
}

}  // namespace nlptrain::kernels::gpu
