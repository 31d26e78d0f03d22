#pragma once

#include <optional>
#include <string>

#include "nlptrain/io/file_lock.h"
#include "nlptrain/tools/sweep/config.h"
#include "nlptrain/tools/sweep/trial.h"

namespace nlptrain::sweep {

inline constexpr const char* kSummaryJson = "summary.json";
inline constexpr const char* kSummaryCsv = "summary.csv";
inline constexpr const char* kLeaderboardZip = "glue-submission.zip";
inline constexpr const char* kLog = "sweep.log";
inline constexpr const char* kTrialNote = "trial.json";

fs::path trial_folder(const fs::path& sweep, const std::string& name);

/// The files that a sweep leaves, for one process to keep.
class Folder {
 public:
  /// Takes the folder for this job. Nothing in it changes before `begin`.
  explicit Folder(fs::path path);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] fs::path of(const Trial& trial) const { return trial_folder(path_, trial.name); }
  [[nodiscard]] fs::path best(const std::string& task) const { return path_ / "best" / task; }

  /// An InputError if the sweep would replace a file that no sweep in this folder wrote.
  void refuse_foreign_files(const Trials& trials, bool zips) const;

  /// Removes the runs and the best models of earlier launches.
  void clear() const;

  /// Fills in what earlier launches left of the trials, whose folders it finds by their hashes.
  void recall(Trials& trials) const;
  /// Removes the summaries, which will no longer hold, and starts the log.
  void begin() const;
  /// Keeps what `recall` cannot learn from the trial's results.
  void note(const Trial& trial) const;

  /// Makes `best(task)` the best of the task's models, and returns its trial, which may be one of
  /// an earlier launch; nothing if none has a model. Only then, under `Keep::kBest`, does it remove
  /// the others' models and all checkpoints.
  [[nodiscard]] std::optional<Trial> settle_best(const Trials& trials, const std::string& task,
                                                 Keep keep) const;

 private:
  [[nodiscard]] std::optional<Trial> holder_of_best(Trial like) const;
  void promote(const Trial& trial) const;

  fs::path path_;
  std::optional<io::FileLock> lock_;
};

}  // namespace nlptrain::sweep
