#pragma once

#include <memory>
#include <optional>
#include <string>

#include "nlptrain/checkpoint/run_state.h"
#include "nlptrain/comm/communicator.h"
#include "nlptrain/io/file_lock.h"
#include "nlptrain/remote/mlflow.h"
#include "nlptrain/runs/own_files.h"
#include "nlptrain/telemetry/metrics_log.h"
#include "nlptrain/train/evaluation.h"
#include "nlptrain/train/run.h"

namespace nlptrain::train {

/// The files that a run leaves. Only the root touches them, but every method is collective, so
/// that all ranks learn of a failure.
class RunFolder {
 public:
  /// Takes the folder for this job, unless the job would replace someone's file there. Nothing in
  /// it changes before `begin`.
  RunFolder(const comm::Communicator& ranks, fs::path path, const runs::Outputs& outputs);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] fs::path checkpoints() const { return path_ / runs::kCheckpoints; }
  [[nodiscard]] fs::path model() const { return path_ / runs::kModel; }
  [[nodiscard]] fs::path results() const { return path_ / runs::kResults; }

  /// The content of `results.json`; null if there is none.
  [[nodiscard]] Json read_results() const;

  /// Clears away what a killed job left half written, and starts `train.log`.
  void reopen() const;

  /// Likewise, and removes results that will no longer hold. Writes `config.json`.
  void begin(const Json& config) const;

  /// Starts recording; drops earlier records of what follows the `restored` state.
  void open_metrics(const Run& run, const std::optional<checkpoint::RunState>& restored);
  void record(const std::string& event, std::int64_t step, const Json& fields);
  /// Gives any tracker the final scores, or with none tells it that the run was stopped.
  void end_tracking(const Json& results = {});
  /// The exception: for the root alone, on any thread.
  void sync_metrics();

  /// Writes the task's present model, with the settings that it is to be used with.
  void export_model(const Run& run, std::int64_t step) const;

  /// Whether the exported model has all its files, and these settings unless they are null.
  [[nodiscard]] bool has_whole_model(const Json& settings = {}) const;

  /// The step at which the exported model was taken, if there is one.
  [[nodiscard]] std::optional<std::int64_t> exported_step() const;
  void load_exported_model(nn::Parameters& parameters) const;

  void write_predictions(const std::string& name, const Predictor& predictor,
                         const Evaluation& evaluation) const;
  void write_samples(const Json& samples) const;
  /// With the config that gave them, any model card, and then the report.
  void write_results(const Json& results, const Json& config) const;

  /// Unless it is there, or the folder is read-only.
  void write_report() const;

 private:
  [[nodiscard]] fs::path adapter_weights() const;

  const comm::Communicator& ranks_;
  fs::path path_;
  bool has_adapter_;
  std::optional<io::FileLock> lock_;
  std::unique_ptr<telemetry::MetricsLog> metrics_;
  std::unique_ptr<remote::MlflowRun> tracker_;
};

/// What a job on this task writes.
runs::Outputs outputs_of(Task& task, bool trains);

}  // namespace nlptrain::train
