#pragma once

#include <cstdint>
#include <vector>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/optim/sharded_adamw.h"
#include "nlptrain/train/config.h"
#include "nlptrain/train/run_state.h"
#include "nlptrain/train/task.h"

namespace nlptrain::train {

/// Where this rank's time went in a step.
struct StepSeconds {
  double forward =
      0;  ///< With reading the examples, and the gradients that a loss works out at once.
  double backward = 0;
  double update = 0;  ///< From the end of the last backward pass: collectives and the optimizer.
};

/// What one step did, over all ranks.
struct StepReport {
  std::int64_t examples = 0;
  std::int64_t tokens = 0;
  std::int64_t labels = 0;
  std::int64_t flops = 0;
  double loss = 0;  ///< The mean over the labels.
  double gradient_norm = 0;
  std::vector<double> rates;  ///< Per parameter group.
  bool skipped = false;       ///< The loss or a gradient was not finite, and nothing changed.
  StepSeconds seconds;
};

/// Takes training steps: plan, forward and backward, reduce, update.
class Stepper {
 public:
  Stepper(const comm::Communicator& ranks, Task& task, const RunConfig& config, int ranks_on_node);

  /// Takes the step that follows `state`, and counts it there. Collective.
  StepReport step(RunState& state);

  /// The examples of the run's first `count` batches, at most an epoch's.
  data::Indices first_batches(std::int64_t count);

  [[nodiscard]] std::int64_t steps_per_epoch() const { return sampler_.steps_per_epoch(); }
  [[nodiscard]] std::int64_t last_step() const;
  [[nodiscard]] std::int64_t micro_batch_tokens() const { return micro_batch_tokens_; }
  [[nodiscard]] optim::ShardedAdamW& optimizer() { return optimizer_; }

 private:
  const comm::Communicator& ranks_;
  nn::Parameters& parameters_;
  const Split& split_;
  const TrainConfig& config_;
  RandomKey example_key_;
  data::Sampler sampler_;
  optim::ShardedAdamW optimizer_;
  std::int64_t micro_batch_tokens_;
};

}  // namespace nlptrain::train
