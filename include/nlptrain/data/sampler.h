#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "nlptrain/core/random.h"

namespace nlptrain::data {

using Indices = std::vector<std::int64_t>;
using Cost = std::function<std::int64_t(std::int64_t item)>;

/// What the examples of a step should cost together.
struct Budget {
  std::int64_t per_step = 0;
  Cost cost;
};

/// One of the corpora that lie end to end in a split.
struct Source {
  std::int64_t examples = 0;
  double weight = 1;
};

/// How many of an epoch's examples come from each. They add up to as many as there are, and each
/// has at least one.
std::vector<std::int64_t> epoch_shares(const std::vector<Source>& sources);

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
  /// Every epoch has as many steps as keep their mean cost within the budget, and shares its cost
  /// evenly between them, to within one example. No step is empty.
  Sampler(std::int64_t examples, Budget budget, bool shuffle, RandomKey key);

  /// Gives each source a share of every epoch by its weight. A source goes through its examples in
  /// an order of its own, across epochs, so none comes again before all the others have come.
  void mix(std::vector<Source> sources);

  [[nodiscard]] std::int64_t steps_per_epoch() const { return steps_per_epoch_; }
  /// The plan of the step that follows `steps_done` earlier ones.
  StepPlan plan(std::int64_t steps_done);

 private:
  void start_epoch(std::int64_t epoch);
  void draw_from_sources(std::int64_t epoch);
  void cut_by_cost();

  std::int64_t batch_size_ = 0;
  std::vector<Source> sources_;
  Cost cost_;  // Set if batches go by cost.

  std::int64_t steps_per_epoch_ = 0;
  bool shuffle_;
  RandomKey key_;
  std::int64_t ordered_epoch_ = -1;
  Indices order_;
  Indices cuts_;  // By cost: where in the order each step begins, and where the last ends.
};

}  // namespace nlptrain::data
