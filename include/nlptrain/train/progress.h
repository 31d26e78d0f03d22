#pragma once

#include <cstdint>

#include "nlptrain/core/system.h"
#include "nlptrain/train/run_folder.h"
#include "nlptrain/train/stepper.h"

namespace nlptrain::train {

/// Sums steps into the "train" events of the metrics and the progress lines of the log.
class Progress {
 public:
  Progress(RunFolder& folder, const TrainConfig& config, const Stepper& stepper)
      : folder_(folder), config_(config), stepper_(stepper) {}

  void add(const StepReport& report, double seconds);
  /// Reports the steps since the last call, if any, of which the last was `step`. Collective.
  void flush(std::int64_t step);

 private:
  struct Totals {
    std::int64_t steps = 0;
    std::int64_t skipped = 0;
    std::int64_t examples = 0;
    std::int64_t tokens = 0;
    double labels = 0;
    double loss = 0;
    double seconds = 0;
  };

  RunFolder& folder_;
  const TrainConfig& config_;
  const Stepper& stepper_;
  Totals totals_;
  StepReport last_;
  // The time left is judged from all the time so far, validation and saving included.
  Stopwatch since_start_;
  std::int64_t steps_since_start_ = 0;
};

}  // namespace nlptrain::train
