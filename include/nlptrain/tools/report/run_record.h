#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::report {

struct Point {
  double step = 0;
  double value = 0;
};

using Curve = std::vector<Point>;

/// What a run's folder says of it, finished or not.
struct RunRecord {
  std::filesystem::path folder;
  Json config;
  Json results;  ///< Null until it has finished.
  /// Named like "train/loss" and "valid/f1". Long ones are averaged down to a few hundred points.
  std::map<std::string, Curve> curves;

  [[nodiscard]] std::string name() const;
  /// What picks its best model.
  [[nodiscard]] std::string metric() const;
  /// Those that have final scores.
  [[nodiscard]] std::vector<std::string> scored_splits() const;
};

/// `results`, if given, stand in for `results.json`, which may be yet to be written.
RunRecord read_run(const std::filesystem::path& folder, const Json& results = {});

/// The run in the folder, or the trials of the sweep there. Anything else is an InputError.
std::vector<RunRecord> read_runs(const std::filesystem::path& folder);

}  // namespace nlptrain::report
