#include "nlptrain/train/stepper.h"

#include <cmath>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/alarm.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/recompute.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/ops/self_test.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/train/plan.h"

namespace nlptrain::train {
namespace {

// From the memory installed, not the memory free: a resumed run must cut its steps the same way.
std::int64_t tokens_that_fill_memory(Task& task, optim::Method method, int ranks,
                                     int ranks_on_node) {
  const std::optional<ops::Gpu>& gpu = ops::current_gpu();
  const std::int64_t memory = gpu ? gpu->properties.memory_bytes / gpu->ranks_sharing
                                  : memory_limit_bytes() / ranks_on_node;
  const std::int64_t spare = memory - Footprint(task.parameters(), method).per_rank(ranks);
  return std::max<std::int64_t>(spare / task.activation_bytes_per_token(), 0);
}

std::int64_t choose_tokens_per_pass(const TrainConfig& config, std::int64_t filling_memory) {
  const std::int64_t enough = enough_tokens_per_pass(ops::current_gpu().has_value());
  if (config.micro_batch_tokens == 0)
    return std::clamp<std::int64_t>(filling_memory / 2, 1, enough);
  // Linux would kill the job without a word.
  if (config.micro_batch_tokens > filling_memory && !config.recompute) {
    log::warn(
        "a rank has memory for passes of about {} tokens; if the job is killed, lower "
        "train.micro_batch_tokens or set train.recompute",
        filling_memory);
  }
  return config.micro_batch_tokens;
}

kernels::Verdict verdict_before(const checkpoint::RunState& state, bool scales_loss) {
  return {.loss_scale = scales_loss ? state.loss_scale.value_or(kernels::kFirstLossScale) : 1,
          .updates_at_this_scale = state.updates_at_this_scale,
          .updates = state.updates};
}

void count_step(const kernels::Verdict& verdict, bool scales_loss, checkpoint::RunState& state) {
  ++state.step;
  state.updates = verdict.updates;
  if (verdict.outcome == kernels::Outcome::kApplied) state.skipped_in_a_row = 0;
  // Overflows are how the loss scale is found, and they end when it reaches 1.
  if (verdict.outcome == kernels::Outcome::kNotFinite) ++state.skipped_in_a_row;
  if (!scales_loss) return;
  state.loss_scale = verdict.loss_scale;
  state.updates_at_this_scale = verdict.updates_at_this_scale;
}

// Times a step's phases by marks in the device's queue, which cost the host no wait.
class PhaseTimer {
 public:
  using Phase = double StepSeconds::*;

  // Counts the work queued since the last call towards `phase`.
  void end(Phase phase) { laps_.emplace_back(phase, ops::mark_now()); }

  // Waits for the device to finish the last phase.
  [[nodiscard]] StepSeconds wait() const {
    StepSeconds seconds;
    const ops::Mark* previous = start_.get();
    for (const auto& [phase, mark] : laps_) {
      mark->wait();
      seconds.*phase += mark->seconds_since(*previous);
      previous = mark.get();
    }
    return seconds;
  }

 private:
  std::unique_ptr<ops::Mark> start_ = ops::mark_now();
  std::vector<std::pair<Phase, std::unique_ptr<ops::Mark>>> laps_;
};

}  // namespace

struct Stepper::QueuedStep {
  StepReport report;   // As far as the plan tells.
  at::Tensor verdict;  // On its way to the host.
  PhaseTimer timer;
};

Stepper::Stepper(const comm::Communicator& ranks, Task& task, const RunConfig& config,
                 int ranks_on_node)
    : ranks_(ranks),
      parameters_(task.parameters()),
      split_(*task.split("train")),
      config_(config.train),
      example_key_(RandomKey(config.seed).with("examples")),
      sampler_(sampler_for(split_, config)),
      optimizer_(parameters_, ranks, config_.optimizer),
      micro_batch_tokens_(choose_tokens_per_pass(
          config_,
          tokens_that_fill_memory(task, config_.optimizer.method, ranks.size(), ranks_on_node))) {
  parameters_.allocate_gradients();
  if (ops::self_test::is_on()) test_gpu();
}

// Operations test themselves at their first use, so every rank makes a forward pass of one example.
void Stepper::test_gpu() {
  const std::unique_ptr<comm::Communicator> alone = ranks_.split(ranks_.rank());
  comm::on_all(ranks_, [&] {
    std::ignore =
        split_.loss(split_.batch_of({0}, example_key_), {.loss_scale = optimizer_.loss_scale()});
    optim::test_updates(*alone, config_.optimizer.method);
  });
  const ops::self_test::Record& record = ops::self_test::record();
  log::info("self-test: {} operations match their references on each GPU, in {:.1f} s",
            record.passed, record.seconds);
}

Stepper::~Stepper() = default;

std::int64_t Stepper::last_step() const {
  return last_step_of(config_, steps_per_epoch());
}

void Stepper::queue_step(std::int64_t steps_before, std::int64_t rate_cuts) {
  const data::StepPlan plan = sampler_.plan(steps_before);
  const data::Cost tokens = std::bind_front(&Split::tokens, &split_);
  StepReport planned{
      .examples = std::ssize(plan.examples),
      .tokens = data::total_cost(plan.examples, tokens),
      .labels = split_.labels_in(plan.examples),
      .flops = data::total_cost(plan.examples, std::bind_front(&Split::flops, &split_))};
  const double after_cuts = std::pow(config_.plateau_factor, rate_cuts);
  for (const GroupSchedule& group : config_.groups)
    planned.rates.push_back(after_cuts * group.schedule.at(steps_before + 1, last_step()));

  // Every micro-batch divides by the whole step's labels, so their gradients simply add up.
  const LossWeights weights{
      .scale = 1 / static_cast<double>(std::max<std::int64_t>(planned.labels, 1)),

      .loss_scale = optimizer_.loss_scale()};
  const data::Indices own = data::deal_evenly(plan.examples, tokens, ranks_.size())[ranks_.rank()];
  const std::vector<data::Indices> micro_batches =
      data::slice_within(own, tokens, micro_batch_tokens_);
  parameters_.zero_gradients();
  const at::Tensor own_loss = parameters_.values().new_zeros({}, at::kDouble);
  parallel::Reduction reduction = optimizer_.start_reduction();
  const ops::RecomputeGuard recompute(config_.recompute);

  auto& [report, verdict, timer] = *queued_.emplace_back(std::make_unique<QueuedStep>());
  report = std::move(planned);
  const ops::RoundedWeights unchanged_until_the_update(parameters_.values());
  for (const data::Indices& micro_batch : micro_batches) {
    const at::Tensor loss =
        split_.loss(split_.batch_of(micro_batch, example_key_.with(plan.epoch)), weights);
    timer.end(&StepSeconds::forward);
    const bool overlaps = optimizer_.overlaps() && &micro_batch == &micro_batches.back();
    ops::backward(loss, weights.loss_scale, overlaps ? &reduction : nullptr);
    own_loss.add_(loss.detach());
    timer.end(&StepSeconds::backward);
  }
  reduction.finish();
  timer.end(&StepSeconds::communication);
  optimizer_.measure(own_loss);
  timer.end(&StepSeconds::optimizer);
  optimizer_.judge();
  timer.end(&StepSeconds::communication);
  verdict = ops::start_download(optimizer_.verdict());
  optimizer_.update(report.rates);
  timer.end(&StepSeconds::optimizer);
  optimizer_.share();
  timer.end(&StepSeconds::communication);
}

StepReport Stepper::step(checkpoint::RunState& state, bool next_follows) {
  if (queued_.empty()) {
    optimizer_.set_verdict(verdict_before(state, optimizer_.scales_loss()));
    queue_step(state.step, state.rate_cuts);
  }
  if (next_follows && !parameters_.device().is_cpu()) queue_step(state.step + 1, state.rate_cuts);

  const std::unique_ptr<QueuedStep> oldest = std::move(queued_.front());
  queued_.pop_front();
  StepReport report = std::move(oldest->report);
  report.seconds = oldest->timer.wait();
  if (!parameters_.device().is_cpu()) comm::heed_alarm(ranks_);
  const kernels::Verdict verdict = optim::read_verdict(oldest->verdict);
  count_step(verdict, optimizer_.scales_loss(), state);
  report.loss = verdict.loss;
  report.gradient_norm = verdict.gradient_norm;
  report.skipped = verdict.outcome != kernels::Outcome::kApplied;
  report.overflowed = verdict.outcome == kernels::Outcome::kOverflow;
  report.loss_scale = optimizer_.scales_loss() ? verdict.loss_scale : 0;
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
