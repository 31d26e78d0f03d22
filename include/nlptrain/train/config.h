#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/metrics/direction.h"
#include "nlptrain/optim/config.h"
#include "nlptrain/optim/schedule.h"
#include "nlptrain/remote/mlflow_config.h"

namespace nlptrain::train {

struct GroupSchedule {
  std::string name;  ///< Of its rate in the metrics.
  optim::Schedule schedule;
};

/// What a rank holds only its share of.
enum class Sharding : std::uint8_t { kAuto, kOptimizer, kParameters };

struct TrainConfig {
  std::int64_t batch_size = 40;              ///< Examples per update, over all ranks.
  std::optional<std::int64_t> batch_tokens;  ///< Tokens per update, in the place of that.
  std::optional<double> epochs;              ///< Used if there is no `max_steps`.
  std::optional<std::int64_t> max_steps;
  std::vector<GroupSchedule> groups;   ///< One per parameter group of the task.
  std::int64_t plateau_patience = 10;  ///< Validations without a gain before each cut of the rates.
  double plateau_factor = 0.5;
  optim::Config optimizer;
  bool shuffle = true;
  std::int64_t micro_batch_tokens = 0;  ///< Per forward pass; 0 to follow from memory.
  Sharding sharding = Sharding::kAuto;
  std::int64_t virtual_ranks = 0;         ///< Steps are cut as for so many; 0 for the real ones.
  bool recompute = false;                 ///< Layers keep only their inputs for the backward pass.
  std::int64_t max_skipped_steps = 10;    ///< Non-finite steps in a row that end the run.
  std::optional<std::int64_t> log_every;  ///< By default it follows from the length of the run.

  std::int64_t save_every = 1000;  ///< 0 to go by time alone.
  /// In seconds; 0 to go by steps alone. By default it follows from what a save costs.
  std::optional<double> save_interval;
  bool save_in_background = true;
  std::int64_t keep_checkpoints = 3;  ///< 0 to keep all.

  [[nodiscard]] bool cuts_rates_on_plateaus() const {
    return groups.front().schedule.shape == optim::ScheduleShape::kPlateau;
  }
};

enum class Direction : std::uint8_t { kAuto, kMaximise, kMinimise };

struct EvalConfig {
  std::int64_t every = 0;  ///< In steps; 0 for each epoch.
  bool at_start = false;
  std::string metric;
  Direction direction = Direction::kAuto;
  std::int64_t patience = 0;       ///< 0 never to stop early.
  std::int64_t max_examples = 0;   ///< Of validations during training; 0 for all.
  bool loss_only = false;          ///< Validations during training predict only the samples.
  std::int64_t samples = 2;        ///< Predictions shown in the log.
  std::int64_t train_batches = 0;  ///< Training batches scored with each validation.
  std::int64_t batch_size = 16;

  /// Of two values of `metric`.
  [[nodiscard]] bool is_better(double score, double other) const {
    const bool minimises = direction == Direction::kMinimise ||
                           (direction == Direction::kAuto && metrics::is_lower_better(metric));
    return minimises ? score < other : score > other;
  }
};

struct RunConfig {
  std::filesystem::path output_dir;
  bool overwrites = false;  ///< Removes an earlier run from there.
  std::int64_t seed = 42;
  double export_shard_gigabytes = 5;  ///< Of each file of exported weights.
  TrainConfig train;
  EvalConfig eval;
  remote::MlflowConfig mlflow;
};

}  // namespace nlptrain::train
