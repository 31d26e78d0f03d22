#pragma once

#include <array>
#include "nlptrain/data/split_files.h"
#include "nlptrain/tasks/settings.h"

namespace nlptrain::tasks {

// Keys that several tasks have.
config::Options model_options(ModelSource& model);
config::Options freezing_options(ModelSource& model);
config::Options bench_length_options(SyntheticPlan& synthetic);
config::Option metric_option(RunSettings& common, const std::vector<std::string>& names);
config::Options split_options(std::string& train, std::string& valid, std::string& test);
config::Options split_options(const config::Binding& train, std::string& valid, std::string& test);

/// Those keys, where each may be two line-aligned files.
struct AlignedSplits {
  std::array<data::SplitSource*, 3> splits;
  std::string source;  ///< The key of the first file.
  std::string target;

  [[nodiscard]] config::Options options() const;
  /// An InputError for a second file without a first.
  void check() const;
};

}  // namespace nlptrain::tasks
