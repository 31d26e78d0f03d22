#include "nlptrain/train/stepper.h"

#include <cmath>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/system.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/ops/recompute.h"

namespace nlptrain::train {
namespace {

// From the memory installed, not the memory free: a resumed run must cut its steps the same way.
std::int64_t tokens_that_fit(Task& task, int ranks, int ranks_on_node) {
  // Matrix products on a CPU gain nothing from more rows than this.
  constexpr std::int64_t kEnough = 4096;
  const auto weights = static_cast<std::int64_t>(task.parameters().count() * sizeof(float));
  const std::int64_t spare =
      memory_limit_bytes() / ranks_on_node - 2 * weights - 2 * weights / ranks;
  return std::clamp<std::int64_t>(spare / 2 / task.activation_bytes_per_token(), 1, kEnough);
}

}  // namespace

Stepper::Stepper(const comm::Communicator& ranks, Task& task, const RunConfig& config,
                 int ranks_on_node)
    : ranks_(ranks),
      parameters_(task.parameters()),
      split_(*task.split("train")),
      config_(config.train),
      example_key_(RandomKey(config.seed).with("examples")),
      sampler_(split_.size(), config_.batch_size, config_.shuffle,
               RandomKey(config.seed).with("order")),
      optimizer_(parameters_, ranks, config_.adamw),
      micro_batch_tokens_(config_.micro_batch_tokens > 0
                              ? config_.micro_batch_tokens
                              : tokens_that_fit(task, ranks.size(), ranks_on_node)) {
  parameters_.allocate_gradients();
}

std::int64_t Stepper::last_step() const {
  return config_.max_steps.value_or(config_.epochs.value_or(1) * steps_per_epoch());
}

StepReport Stepper::step(RunState& state) {
  const data::StepPlan plan = sampler_.plan(state.step);
  const data::Cost tokens = std::bind_front(&Split::tokens, &split_);
  StepReport report{
      .examples = std::ssize(plan.examples),
      .tokens = data::total_cost(plan.examples, tokens),
      .labels = data::total_cost(plan.examples, std::bind_front(&Split::labels, &split_)),
      .flops = data::total_cost(plan.examples, std::bind_front(&Split::flops, &split_))};

  // Every slice divides by the whole step's labels, so the slices' gradients simply add up.
  const LossRequest request{
      .scale = 1 / static_cast<double>(std::max<std::int64_t>(report.labels, 1)),
      .key = example_key_.with(plan.epoch)};
  const data::Indices own = data::deal_evenly(plan.examples, tokens, ranks_.size())[ranks_.rank()];
  parameters_.zero_gradients();
  const ops::RecomputeGuard recompute(config_.recompute);
  for (const data::Indices& slice : data::slice_within(own, tokens, micro_batch_tokens_)) {
    const Stopwatch forward;
    const at::Tensor loss = split_.loss(slice, request);
    report.seconds.forward += forward.seconds();
    const Stopwatch backward;
    loss.backward();
    report.seconds.backward += backward.seconds();
    report.loss += loss.item<double>();
  }
  const Stopwatch update;
  report.gradient_norm = optimizer_.reduce_gradients();
  report.loss = comm::sum(ranks_, report.loss);

  ++state.step;
  for (const GroupSchedule& group : config_.groups)
    report.rates.push_back(group.schedule.at(state.step, last_step()));
  report.skipped = !std::isfinite(report.loss) || !std::isfinite(report.gradient_norm);
  state.skipped_in_a_row = report.skipped ? state.skipped_in_a_row + 1 : 0;
  if (!report.skipped) optimizer_.update(report.rates, report.gradient_norm, ++state.updates);
  report.seconds.update = update.seconds();
  return report;
}

data::Indices Stepper::first_batches(std::int64_t count) {
  data::Indices examples;
  for (std::int64_t batch = 0; batch < std::min(count, steps_per_epoch()); ++batch) {
    const data::Indices part = sampler_.plan(batch).examples;
    examples.insert(examples.end(), part.begin(), part.end());
  }
  return examples;
}

}  // namespace nlptrain::train
