#pragma once

#include <cstdint>

#include "nlptrain/train/config.h"
#include "nlptrain/train/task.h"

/// What follows from a config before any step is taken.
namespace nlptrain::train {

data::Sampler sampler_for(const Split& split, const RunConfig& config);

std::int64_t last_step_of(const TrainConfig& config, std::int64_t steps_per_epoch);

/// Matrix products gain nothing from more rows than this.
constexpr std::int64_t enough_tokens_per_pass(bool on_gpu) {
  return on_gpu ? 65536 : 4096;
}

/// The bytes of a model in training.
struct Footprint {
  std::int64_t weights = 0;
  std::int64_t gradients = 0;
  std::int64_t moments = 0;  ///< Over all ranks. Adafactor's are too few to count.

  /// The parameters must be allocated.
  Footprint(const nn::Parameters& parameters, optim::Method method);

  [[nodiscard]] std::int64_t per_rank(std::int64_t ranks) const {
    return weights + gradients + moments / ranks;
  }
};

}  // namespace nlptrain::train
