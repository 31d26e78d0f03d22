#pragma once

#include <memory>
#include <vector>

#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/train/stepper.h"

namespace nlptrain::train {

/// Times a step's phases by marks in the device's queue, which cost the host no wait.
class PhaseTimer {
 public:
  using Phase = double StepSeconds::*;

  /// Counts the work queued since the last call towards `phase`.
  void end(Phase phase) { laps_.emplace_back(phase, ops::mark_now()); }

  /// Waits for the device to finish the last phase.
  [[nodiscard]] StepSeconds wait() const {
    StepSeconds seconds;
    const ops::Mark* previous = start_.get();
    for (const auto& [phase, mark] : laps_) {
      mark->wait();
      seconds.*phase += mark->seconds_since(*previous);
      previous = mark.get();
    }
    return seconds;
  }

 private:
  std::unique_ptr<ops::Mark> start_ = ops::mark_now();
  std::vector<std::pair<Phase, std::unique_ptr<ops::Mark>>> laps_;
};

}  // namespace nlptrain::train
