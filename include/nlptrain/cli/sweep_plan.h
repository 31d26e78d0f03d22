#pragma once

#include <vector>

#include "nlptrain/cli/settings.h"
#include "nlptrain/tools/sweep/trial.h"

namespace nlptrain::cli {

/// The trials that a config stands for.
struct SweepPlan {
  std::vector<Layer> base;  ///< The config file and the flags.
  sweep::Trials trials;
  std::vector<Json> values;  ///< Each trial's own, with any secrets.
  /// Trials that load the same model and data are in one batch, by their indices.
  std::vector<std::vector<std::size_t>> batches;

  /// A flag for a swept key fixes that key. A mistake in any trial's settings is an InputError.
  static SweepPlan make(const Layer& file, const Layer& flags);

  [[nodiscard]] std::vector<Layer> layers_of(std::size_t trial) const;
};

/// An InputError unless the ranks divide into groups for trials.
void require_whole_groups(const sweep::Config& config, std::int64_t ranks);

}  // namespace nlptrain::cli
