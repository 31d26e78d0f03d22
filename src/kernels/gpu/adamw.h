#pragma once

#include <cmath>

#include "kernels/gpu/lanes.h"

namespace nlptrain::kernels::gpu {

template <class Team>
NLPTRAIN_PORTABLE void run(const SumSquares& op, const Team& team, std::int64_t block) {
  const Range range = op.ranges[block];
  float total = 0;
  const Columns<SumSquares::kLanes> columns(range.size, range.begin, op.values);
  for_each_place(team, columns, [&](const auto& at) {
    const auto [values] = at.load(from(op.values, range.begin));
    for (int lane = 0; lane < SumSquares::kLanes; ++lane) total += values[lane] * values[lane];
  });
  total = team.sum(total);
  if (team.thread() == 0) op.sums[block] = total;
}

template <class Team>
NLPTRAIN_PORTABLE void run(const JudgeStep& op, const Team& team, std::int64_t /*block*/) {
  if (team.thread() == 0) judge_step(op.rules, op.totals, op.ranks, *op.verdict);
}

template <class Team>
NLPTRAIN_PORTABLE void run(const AdamW& op, const Team& team, std::int64_t block) {
  const Verdict& verdict = *op.verdict;
  if (verdict.outcome != Outcome::kApplied) return;
  const Range range = op.ranges[block];
  const double rate = op.rates[range.group];
  const auto clip = static_cast<float>(verdict.gradient_scale);
  const auto decay = static_cast<float>(range.decays ? 1 - rate * op.weight_decay : 1);
  const auto first_weight = static_cast<float>(1 - op.beta1);
  const auto second_weight = static_cast<float>(1 - op.beta2);
  const auto beta2 = static_cast<float>(op.beta2);
  const auto step_size = static_cast<float>(rate / verdict.first_correction);
  const auto second_correction = static_cast<float>(1 / std::sqrt(verdict.second_correction));
  const auto epsilon = static_cast<float>(op.epsilon);

  const Array own_gradients = from(op.gradients, range.begin);
  const Array own_values = from(op.values, range.begin);
  const Array own_first = from(op.first_moments, range.moments_begin);
  const Array own_second = from(op.second_moments, range.moments_begin);
  const Columns<AdamW::kLanes> columns(range.size, 0, own_gradients, own_values, own_first,
                                       own_second);
  for_each_place(team, columns, [&](const auto& at) {
    auto [gradients, values, first, second] =
        at.load(own_gradients, own_values, own_first, own_second);
    for (int lane = 0; lane < AdamW::kLanes; ++lane) {
      const float gradient = gradients[lane] * clip;
      first[lane] += (gradient - first[lane]) * first_weight;
      second[lane] = gradient * second_weight * gradient + second[lane] * beta2;
      const float direction = first[lane] / (std::sqrt(second[lane]) * second_correction + epsilon);
      values[lane] = values[lane] * decay - step_size * direction;
    }
    at.store(values, own_values);
    at.store(first, own_first);
    at.store(second, own_second);
  });
}

}  // namespace nlptrain::kernels::gpu
