#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/train/config.h"
#include "nlptrain/train/task.h"

namespace nlptrain::train {

/// What a run writes down about itself without needing to understand it.
struct RunRecords {
  Json config;          ///< For `config.json`.
  Json model_settings;  ///< Kept with the exported model.
  Json identity;        ///< The settings that must not change when the run is resumed.
  Json scoring =
      Json::object();  ///< Those that may, and that decide the final scores. It is flat too.
  Json generation;     ///< For the exported model's `generation_config.json`; null for none.
  std::string model;   ///< The name of the model that the task was loaded with.
  Json environment;    ///< Fields for `results.json`: versions, hardware and revisions.
};

struct Run {
  const comm::Communicator& ranks;
  Task& task;
  RunConfig config;
  RunRecords records;
  int ranks_on_node = 1;
  /// Told each step's number as it begins.
  std::function<void(std::int64_t)> on_step = [](std::int64_t) {};
};

/// The fingerprints of the starting weights and the data: the part of a run's identity that its
/// settings do not give.
Json content_identity(const Task& task);

/// That with the settings.
Json identity_of(const Run& run);

/// That of the run in `output_dir`; null if there is none to go on with.
Json stored_identity(const std::filesystem::path& output_dir);

/// From each split's name to the fingerprint of its data.
Json split_fingerprints(const Task& task);

/// Whether the results are of just those splits.
bool are_of_splits(const Json& results, const Json& fingerprints);

/// An InputError for what `run_training` would refuse before its first step. Otherwise the step
/// that it would go on from, if any. It changes nothing, and is not collective.
std::optional<std::int64_t> require_trainable(const Run& run);

/// Trains, or goes on from the newest checkpoint; validates; exports the best model and scores it.
/// A finished run it only scores again, if what it was scored on has changed. If asked to stop, it
/// saves and throws `comm::Stopped`. Collective.
void run_training(const Run& run);

/// Writes the model that one of the run's checkpoints holds, with any adapter merged. Collective.
void export_checkpoint(const Run& run, const std::filesystem::path& checkpoint,
                       const std::filesystem::path& model);

/// Scores the task's model as it is, and returns the results. With no `output_dir` it writes
/// nothing. Collective.
Json run_evaluation(const Run& run);

/// Where in `output_dir` those go: `eval` if it holds a training run, whose own must stay, and
/// otherwise nowhere deeper.
std::filesystem::path evaluation_subfolder(const std::filesystem::path& output_dir);

}  // namespace nlptrain::train
