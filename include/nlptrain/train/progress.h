#pragma once

#include <cstdint>

#include "nlptrain/core/progress.h"
#include "nlptrain/core/system.h"
#include "nlptrain/telemetry/console.h"
#include "nlptrain/train/run_folder.h"
#include "nlptrain/train/stepper.h"

namespace nlptrain::train {

/// Sums steps into the "train" events of the metrics and the progress lines of the log.
class Progress {
 public:
  Progress(RunFolder& folder, const TrainConfig& config, const Stepper& stepper,
           std::int64_t steps_taken);

  /// Counts step `step`, and reports if that is due. Collective.
  void add(std::int64_t step, const StepReport& report, double seconds);
  /// Reports the steps not yet reported, if any. Collective.
  void flush();

 private:
  struct Totals {
    std::int64_t steps = 0;
    std::int64_t skipped = 0;
    std::int64_t examples = 0;
    std::int64_t tokens = 0;
    double flops = 0;
    double labels = 0;
    double loss = 0;
    double seconds = 0;
  };

  [[nodiscard]] telemetry::Progress state() const;
  void log_line();

  RunFolder& folder_;
  const TrainConfig& config_;
  const Stepper& stepper_;
  Totals totals_;
  std::int64_t step_ = 0;
  StepReport last_;
  Stopwatch since_last_line_;
  // The time left is judged from all the time so far, validation and saving included.
  Stopwatch since_start_;
  std::int64_t steps_since_start_ = 0;
  ProgressMeter meter_{"training"};
};

}  // namespace nlptrain::train
