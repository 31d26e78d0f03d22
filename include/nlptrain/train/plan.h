#pragma once

#include <cstdint>

#include "nlptrain/train/config.h"
#include "nlptrain/train/task.h"

/// What follows from a config before any step is taken.
namespace nlptrain::train {

data::Sampler sampler_for(const Split& split, const RunConfig& config);

std::int64_t last_step_of(const TrainConfig& config, std::int64_t steps_per_epoch);

/// The micro-batches of a step, for `shares` ranks: each rank's first, then each one's second, and
/// so on. A rank with fewer than the others has empty ones.
std::vector<data::Indices> micro_batches_of(const data::Indices& examples, const data::Cost& tokens,
                                            std::int64_t shares, std::int64_t micro_batch_tokens);

}  // namespace nlptrain::train
