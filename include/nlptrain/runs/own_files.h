#pragma once

#include <string>
#include <vector>
#include "nlptrain/core/file.h"
#include "nlptrain/core/json.h"
#include "nlptrain/runs/checkpoint_names.h"

/// Which files in a run's folder are the run's own. They are told by their content, which holds for
/// the folders of every release, and for files that someone adds later.
namespace nlptrain::runs {

inline constexpr const char* kConfig = "config.json";
inline constexpr const char* kResults = "results.json";
inline constexpr const char* kMetrics = "metrics.jsonl";
inline constexpr const char* kLog = "train.log";
inline constexpr const char* kModel = "model";
inline constexpr const char* kAdapter = "adapter";
inline constexpr const char* kModelZip = "model.zip";
inline constexpr const char* kCheckpoints = "checkpoints";
inline constexpr const char* kPredictions = "predictions";
inline constexpr const char* kEvaluation = "eval";

/// The object that the file holds; an empty one if it is missing or holds anything else.
Json object_in(const fs::path& file);

/// Whether nlptrain has ever begun to train in this folder.
bool holds_training_run(const fs::path& folder);

/// Whether a run or an evaluation has begun there.
bool holds_any_run(const fs::path& folder);

/// Whether the run's `model/` has weights.
bool has_model(const fs::path& folder);

bool is_own_results(const fs::path& file);
bool is_own_report(const fs::path& file);
bool is_own_model_zip(const fs::path& file);

/// Whether the file begins like this.
bool begins_with(const fs::path& file, std::string_view start);

/// An InputError, under `key`, if `file` is there and is not `is_own`.
void refuse_foreign(const fs::path& file, bool is_own, const char* key = "output_dir");

/// What a job will write, beside a config, results and a report.
struct Outputs {
  bool trains = false;
  bool zips = false;
  bool has_adapter = false;
  std::vector<std::string> prediction_files;
};

/// An InputError if any of those would replace a file that no run in this folder wrote.
void refuse_foreign_files(const fs::path& folder, const Outputs& outputs);

/// Writes `config.json`. One that a person wrote or edited is kept under another name.
void save_config(const fs::path& folder, const Json& config);

/// Removes the results, with their predictions and their report.
void remove_results(const fs::path& folder);

/// Removes all that a training run has left, but for its config and its log.
void remove_training_run(const fs::path& folder);

}  // namespace nlptrain::runs
