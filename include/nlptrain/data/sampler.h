#pragma once

#include <cstdint>
#include <vector>

#include "nlptrain/core/random.h"

namespace nlptrain::data {

using Indices = std::vector<std::int64_t>;

/// The examples of one update, over all ranks.
struct StepPlan {
  std::int64_t epoch = 0;
  Indices examples;
};

/// Plans every step from the seed alone. Each epoch has every example once, in its own order, and
/// ends with a short batch if need be. Checkpoints rely on this exact order.
class Sampler {
 public:
  Sampler(std::int64_t examples, std::int64_t batch_size, bool shuffle, RandomKey key);

  [[nodiscard]] std::int64_t steps_per_epoch() const;
  /// The plan of the step that follows `steps_done` earlier ones.
  StepPlan plan(std::int64_t steps_done);

 private:
  std::int64_t batch_size_;
  bool shuffle_;
  RandomKey key_;
  std::int64_t ordered_epoch_ = -1;
  Indices order_;
};

}  // namespace nlptrain::data
