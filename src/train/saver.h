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

  Saver(checkpoint::Checkpoints& checkpoints, RunFolder& folder, const Run& run);

  /// Collective.
  void save(const checkpoint::RunState& state, Pace pace);
  /// Waits for the checkpoint that is being written, if any, and publishes it. It throws if that
  /// failed. Collective.
  void wait();

  /// Only the root knows this; other ranks say no.
  [[nodiscard]] bool is_overdue() const;
  [[nodiscard]] bool has_unpublished() const { return unpublished_step_.has_value(); }
  // Of this rank's part.
  [[nodiscard]] bool has_failed() const { return !is_writing_ && failure_; }
  [[nodiscard]] bool awaits_publishing() const { return !is_writing_ && unpublished_step_; }

 private:
  [[nodiscard]] bool has_room_for_copy();
  [[nodiscard]] double interval() const;
  void note_saved(std::int64_t step, double seconds);

  const comm::Communicator& ranks_;
  const TrainConfig& config_;
  const nn::Parameters& parameters_;
  int ranks_on_node_;
  checkpoint::Checkpoints& checkpoints_;
  RunFolder& folder_;
  Stopwatch since_save_;
  std::optional<bool> has_room_;
  std::optional<std::int64_t> unpublished_step_;
  std::atomic<double> cost_seconds_;  // Of the last save, or before the first a guess.
  std::atomic<bool> is_writing_ = false;
  std::exception_ptr failure_;  // The thread's while `is_writing_`.
  std::jthread thread_;         // Last, so that it stops first.
};

}  // namespace nlptrain::train
