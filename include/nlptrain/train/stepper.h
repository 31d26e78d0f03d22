#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "nlptrain/checkpoint/run_state.h"
#include "nlptrain/comm/communicator.h"
#include "nlptrain/optim/optimizer.h"
#include "nlptrain/parallel/layer_gatherer.h"
#include "nlptrain/parallel/ordered_sum.h"
#include "nlptrain/train/config.h"
#include "nlptrain/train/pass_graphs.h"
#include "nlptrain/train/task.h"

namespace nlptrain::train {

/// Where the time of this rank's device went in a step.
struct StepSeconds {
  double forward = 0;   ///< With reading the examples, and gradients that a loss works out at once.
  double backward = 0;  ///< With `gpu.graphs`, the forward pass too.

  double communication = 0;  ///< What the backward pass did not hide.
  double optimizer = 0;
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
  bool skipped = false;       ///< The loss or a gradient was not finite, and no weight changed.
  bool overflowed = false;    ///< It was skipped only because the loss scale was too high.
  double loss_scale = 0;      ///< For the next step; 0 if none is in use.
  StepSeconds seconds;
};

/// Takes training steps: plan, forward and backward, reduce, update.
class Stepper {
 public:
  /// Collective.
  Stepper(const comm::Communicator& ranks, Task& task, const RunConfig& config, int ranks_on_node);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper();

  /// Takes the step that follows `state`, and counts it there. Collective.
  ///
  /// `next_follows` promises that the next step will be asked for before anything looks at the
  /// weights. A GPU is then given that step's batches and work before the host waits for this one's
  /// report, so it never stands idle.
  StepReport step(checkpoint::RunState& state, bool next_follows = false);

  /// Whether a promised step is under way, so that the weights are ahead of the state.
  [[nodiscard]] bool is_ahead() const { return !queued_.empty(); }

  /// The examples of the run's first `count` batches, at most an epoch's.
  data::Indices first_batches(std::int64_t count);

  [[nodiscard]] std::int64_t steps_per_epoch() const { return sampler_.steps_per_epoch(); }
  [[nodiscard]] std::int64_t last_step() const;
  [[nodiscard]] std::int64_t micro_batch_tokens() const { return micro_batch_tokens_; }
  /// How many of this rank's micro-batches were replayed as CUDA graphs.
  [[nodiscard]] std::int64_t replays() const { return graphs_ ? graphs_->replays() : 0; }
  [[nodiscard]] optim::Optimizer& optimizer() { return optimizer_; }

 private:
  struct QueuedStep;

  void test_gpu();
  void start_graphs();
  at::Tensor run_micro_batch(const Batch& collated, const LossWeights& weights,
                             ops::GradientListener* listener, QueuedStep& step);
  [[nodiscard]] std::vector<data::Indices> deal(const data::Indices& examples) const;
  // Returns each micro-batch's loss, as `Optimizer::measure` takes them.
  at::Tensor sum_gradients(const data::StepPlan& plan, const LossWeights& weights,
                           QueuedStep& step);
  // Never waits for a GPU.
  void queue_step(std::int64_t steps_before, std::int64_t rate_cuts);

  const comm::Communicator& ranks_;
  nn::Parameters& parameters_;
  const Split& split_;
  const TrainConfig& config_;
  RandomKey example_key_;
  data::Sampler sampler_;
  optim::Optimizer optimizer_;
  std::optional<parallel::LayerGatherer> gatherer_;
  std::optional<parallel::OrderedSum> ordered_sum_;
  std::optional<PassGraphs> graphs_;
  parallel::Arrivals arrivals_;  // Of the last step's weights, if they are still on their way.
  std::int64_t micro_batch_tokens_;
  std::deque<std::unique_ptr<QueuedStep>> queued_;
};

}  // namespace nlptrain::train
