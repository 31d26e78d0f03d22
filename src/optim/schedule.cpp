#include "nlptrain/optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace nlptrain::optim {

double Schedule::at(std::int64_t step, std::int64_t last_step) const {
  const auto number = static_cast<double>(step);
  const auto warmup = static_cast<double>(warmup_steps);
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
  const std::int64_t top = shape == ScheduleShape::kNoam ? warmup_steps : warmup_steps + 1;
  return at(std::clamp<std::int64_t>(top, 1, last_step), last_step);
}

}  // namespace nlptrain::optim
