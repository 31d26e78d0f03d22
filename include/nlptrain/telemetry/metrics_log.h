#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/json.h"
#include "nlptrain/telemetry/tensorboard.h"

namespace nlptrain::telemetry {

/// A run's `metrics.jsonl` and TensorBoard curves.
class MetricsLog {
 public:
  /// Drops the events from `first_step` on, which a killed run left and this one will repeat. If
  /// it `validates_first`, that goes for the validation of the step before too.
  MetricsLog(const fs::path& run_folder, std::int64_t first_step, bool validates_first = false);

  void record(const std::string& event, std::int64_t step, const Json& fields);
  /// To be called before a checkpoint, so that a crash cannot leave the log behind it. Any
  /// thread may call it.
  void sync() { lines_.sync(); }

 private:
  OutputFile lines_;
  TensorBoardWriter curves_;
};

}  // namespace nlptrain::telemetry
