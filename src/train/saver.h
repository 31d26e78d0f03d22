#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <thread>

#include "nlptrain/checkpoint/checkpoints.h"
#include "nlptrain/core/system.h"
#include "nlptrain/train/config.h"
#include "nlptrain/train/run_folder.h"

namespace nlptrain::train {

/// Saves a run's checkpoints one at a time, and keeps the clock between them. One that is still
/// being written when this is destroyed is given up.
class Saver {
 public:
  enum class Pace : std::uint8_t { kNow, kBesideTraining };

  Saver(const comm::Communicator& ranks, const TrainConfig& config,
        checkpoint::Checkpoints& checkpoints, RunFolder& folder)
      : ranks_(ranks), config_(config), checkpoints_(checkpoints), folder_(folder) {}

  /// Collective.
  void save(const checkpoint::RunState& state, Pace pace);
  /// Waits for the checkpoint that is being written, if any, and throws if that failed. Collective.
  void wait();

  // Only the root knows these; other ranks say no.
  [[nodiscard]] bool is_overdue() const;
  [[nodiscard]] bool has_failed() const { return !is_writing_ && failure_; }

 private:
  void log_saved(std::int64_t step) const;

  const comm::Communicator& ranks_;
  const TrainConfig& config_;
  checkpoint::Checkpoints& checkpoints_;
  RunFolder& folder_;
  Stopwatch since_save_;
  std::atomic<bool> is_writing_ = false;
  std::exception_ptr failure_;  // The thread's while `is_writing_`.
  std::jthread thread_;         // Last, so that it stops first.
};

}  // namespace nlptrain::train
