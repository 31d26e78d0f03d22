#include "nlptrain/optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace nlptrain::optim {

std::int64_t share_of_steps(double share, std::int64_t steps) {
  // 0.1 times 30 is a little over 3.
  constexpr double kRounding = 1 - 1e-14;
  return static_cast<std::int64_t>(std::ceil(share * static_cast<double>(steps) * kRounding));
}

std::int64_t Schedule::warmup_in(std::int64_t last_step) const {
  return warmup_ratio > 0 ? share_of_steps(warmup_ratio, last_step) : warmup_steps;
}

double Schedule::at(std::int64_t step, std::int64_t last_step) const {
  const auto number = static_cast<double>(step);
  const auto warmup = static_cast<double>(warmup_in(last_step));
  if (shape == ScheduleShape::kNoam) {
    return rate * (number < warmup ? number * std::pow(warmup, -1.5) : 1 / std::sqrt(number));
  }
  const double done = number - 1;
  if (done < warmup) return rate * done / warmup;
  const double progress = (done - warmup) / std::max(1.0, static_cast<double>(last_step) - warmup);
  if (shape == ScheduleShape::kLinear) return rate * (1 - progress);
  if (shape == ScheduleShape::kCosine)
    return rate * (1 + std::cos(std::numbers::pi * progress)) / 2;
  return rate;
}

double Schedule::peak(std::int64_t last_step) const {
  const std::int64_t top = warmup_in(last_step) + (shape == ScheduleShape::kNoam ? 0 : 1);
  return at(std::clamp<std::int64_t>(top, 1, last_step), last_step);
}

}  // namespace nlptrain::optim
