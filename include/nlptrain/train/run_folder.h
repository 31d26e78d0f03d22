#pragma once

#include <memory>
#include <optional>
#include <string>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/io/file_lock.h"
#include "nlptrain/report/metrics_log.h"
#include "nlptrain/train/evaluation.h"
#include "nlptrain/train/run_state.h"

namespace nlptrain::train {

/// The files that a run leaves. Only the root touches them, but every method is collective, so
/// that all ranks learn of a failure.
class RunFolder {
 public:
  /// Takes the folder for this job. Nothing in it changes before `begin`.
  RunFolder(const comm::Communicator& ranks, fs::path path);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] fs::path checkpoints() const { return path_ / "checkpoints"; }
  [[nodiscard]] fs::path model() const { return path_ / "model"; }
  [[nodiscard]] fs::path results() const { return path_ / "results.json"; }

  /// The content of `results.json`; null if there is none.
  [[nodiscard]] Json read_results() const;

  /// Clears away what a killed job left half written, and results that will no longer hold. Writes
  /// `config.json` and starts `train.log`.
  void begin(const Json& config) const;

  /// Starts recording; drops earlier records of what follows the `restored` state.
  void open_metrics(const std::optional<RunState>& restored);
  void record(const std::string& event, std::int64_t step, const Json& fields);
  /// The exception: for the root alone, on any thread.
  void sync_metrics();

  /// Writes the task's present model. `settings` are those it is to be used with.
  void export_model(Task& task, const Json& settings, std::int64_t step) const;
  /// The step at which the exported model was taken, if there is one.
  [[nodiscard]] std::optional<std::int64_t> exported_step() const;
  void load_exported_model(nn::Parameters& parameters) const;

  void write_predictions(const std::string& name, const Split& split,
                         const Evaluation& evaluation) const;
  /// The report first, since the results mark a finished run.
  void write_results(const Json& results) const;

 private:
  const comm::Communicator& ranks_;
  fs::path path_;
  std::optional<io::FileLock> lock_;
  std::unique_ptr<report::MetricsLog> metrics_;
};

/// Whether training has ever begun in this folder.
bool holds_training_run(const fs::path& folder);

}  // namespace nlptrain::train
