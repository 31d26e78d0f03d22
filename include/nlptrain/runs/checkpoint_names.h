#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nlptrain/core/file.h"

/// What is where in a run's folder of checkpoints.
namespace nlptrain::runs {

std::string checkpoint_name(std::int64_t step);

/// Those of the checkpoints in `folder`, newest first.
std::vector<std::int64_t> checkpoint_steps(const fs::path& folder);

/// A name for the folder of a checkpoint's shards. An earlier one of that step keeps its own until
/// it has been replaced.
std::string free_shards_name(const fs::path& folder, std::int64_t step);

/// Removes the shards of steps that have no checkpoint, and those of `step` that are not `in_use`.
void remove_unused_shards(const fs::path& folder, std::int64_t step = -1,
                          const std::string& in_use = "");

}  // namespace nlptrain::runs
