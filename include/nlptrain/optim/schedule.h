#pragma once

#include <cstdint>

namespace nlptrain::optim {

enum class ScheduleShape : std::uint8_t { kLinear, kCosine, kNoam, kConstant, kPlateau };

/// Rounded up, as in `transformers`.
std::int64_t share_of_steps(double share, std::int64_t steps);

/// One parameter group's learning rate over a run.
struct Schedule {
  ScheduleShape shape = ScheduleShape::kLinear;
  double rate = 0;  ///< The peak; for Noam, the factor of min(step^-0.5, step * warmup^-1.5).
  std::int64_t warmup_steps = 0;
  double warmup_ratio = 0;  ///< If not 0, it takes the place of those.

  [[nodiscard]] std::int64_t warmup_in(std::int64_t last_step) const;

  /// The rate of step `step`, from 1, of `last_step`. Shapes other than Noam follow `transformers`,
  /// whose warm-up starts with a rate of zero. `kPlateau` is constant here: validations cut it.
  [[nodiscard]] double at(std::int64_t step, std::int64_t last_step) const;

  /// The highest rate of a run of that many steps.
  [[nodiscard]] double peak(std::int64_t last_step) const;
};

}  // namespace nlptrain::optim
