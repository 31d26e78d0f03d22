#include "nlptrain/train/stepper.h"

#include <cmath>

#include "filler.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/alarm.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/recompute.h"
#include "nlptrain/ops/self_test.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/train/memory.h"
#include "nlptrain/train/plan.h"

namespace nlptrain::train {
namespace {

bool wants_graphs() {
  const std::optional<ops::Gpu>& gpu = ops::current_gpu();
  return gpu && gpu->config.graphs;
}

// The same on all ranks, since each plans the others' micro-batches too. Collective.
std::int64_t choose_tokens_per_pass(const comm::Communicator& ranks, Task& task,
                                    const TrainConfig& config, int ranks_on_node) {
  const nn::Parameters& parameters = task.parameters();
  const Hardware hardware = Hardware::present(ranks.size(), ranks_on_node);
  const Footprint model(parameters.census(), hardware, parameters.placement().shards_layers,
                        &config);
  // Graphs hold on to their activations' memory, while new shapes and validation need their own.
  const std::int64_t bytes_per_token = task.activation_bytes({}) * (wants_graphs() ? 2 : 1);
  const auto own = static_cast<double>(tokens_that_fill(hardware, model, bytes_per_token));
  const auto filling_memory = static_cast<std::int64_t>(-comm::largest(ranks, -own));
  const std::int64_t tokens = micro_batch_tokens(config, hardware, filling_memory);
  // Linux would kill the job without a word.
  if (tokens > std::max<std::int64_t>(filling_memory, 1) && !config.recompute) {
    log::warn(
        "a rank has memory for passes of about {} tokens; if the job is killed, lower "
        "train.micro_batch_tokens or set train.recompute",
        filling_memory);
  }
  return tokens;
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
      micro_batch_tokens_(choose_tokens_per_pass(ranks, task, config_, ranks_on_node)) {
  parameters_.allocate_gradients();
  const nn::Placement& placement = parameters_.placement();
  ops::set_deterministic(placement.is_reproducible);
  if (placement.shards_layers) gatherer_.emplace(parameters_, ranks, optimizer_.collectives());
  if (placement.is_reproducible)
    ordered_sum_.emplace(parameters_, optimizer_.buckets(), ranks.rank(), optimizer_.collectives());
  if (ops::self_test::is_on()) test_gpu();
  if (wants_graphs()) start_graphs();
}

void Stepper::start_graphs() {
  const char* obstacle = nullptr;
  if (!with_filler(split_.collated({0}, example_key_))) obstacle = "this task or model";
  // A recomputed layer would need flash attention's masks again.
  if (config_.recompute) obstacle = "train.recompute";
  if (gatherer_) obstacle = "sharded parameters";
  if (ordered_sum_) obstacle = "train.virtual_ranks";
  if (obstacle != nullptr) {
    log::warn("gpu.graphs: not used, since it does not work with {}", obstacle);
    return;
  }
  graphs_.emplace(split_, parameters_,
                  optimizer_.overlaps() ? optimizer_.buckets().stretch(0).size : 0);
}

// Operations test themselves at their first use, so every rank makes a forward pass of one example.
void Stepper::test_gpu() {
  const std::unique_ptr<comm::Communicator> alone = ranks_.split(ranks_.rank());
  std::exception_ptr failure;
  try {
    std::ignore =
        split_.loss(split_.batch_of({0}, example_key_), {.loss_scale = optimizer_.loss_scale()});
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (gatherer_) gatherer_->finish();
  comm::on_all(ranks_, [&] {
    if (failure) std::rethrow_exception(failure);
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

// Rank r takes micro-batch r of each round of `ranks_.size()`, and some may be empty.
std::vector<data::Indices> Stepper::deal(const data::Indices& examples) const {
  const bool is_virtual = config_.virtual_ranks > 0;
  std::vector<data::Indices> micro_batches =
      micro_batches_of(examples, std::bind_front(&Split::tokens, &split_),
                       is_virtual ? config_.virtual_ranks : ranks_.size(), micro_batch_tokens_);
  if (is_virtual) std::erase(micro_batches, data::Indices());
  return micro_batches;
}

at::Tensor Stepper::run_micro_batch(const Batch& collated, const LossWeights& weights,
                                    ops::GradientListener* listener, QueuedStep& step) {
  if (graphs_) return graphs_->run(collated, weights, listener);
  const at::Tensor loss = split_.loss(collated.to(parameters_.device()), weights);
  step.timer.end(&StepSeconds::forward);
  ops::backward(loss, weights.loss_scale, listener);
  return loss.detach();
}

at::Tensor Stepper::sum_gradients(const data::StepPlan& plan, const LossWeights& weights,
                                  QueuedStep& step) {
  const std::vector<data::Indices> micro_batches = deal(plan.examples);
  const std::int64_t count = std::ssize(micro_batches);
  const auto has_work = [&](std::int64_t place) {
    return place < count && !micro_batches[place].empty();
  };
  const at::Tensor losses = parameters_.values().new_zeros({count});
  parallel::Reduction reduction = optimizer_.start_reduction();
  const bool overlaps = optimizer_.overlaps() && !gatherer_ && !ordered_sum_;
  const ops::RecomputeGuard recompute(config_.recompute);
  std::optional<parallel::ArrivingWeights> unchanged_until_the_update;
  if (!graphs_) {
    unchanged_until_the_update.emplace(parameters_, optimizer_.buckets(),
                                       std::exchange(arrivals_, {}));
  } else if (!std::exchange(arrivals_, {}).empty()) {
    optimizer_.collectives().join();
  }
  for (std::int64_t round = 0; round < count; round += ranks_.size()) {
    if (const std::int64_t own = round + ranks_.rank(); has_work(own)) {
      const bool is_last = !has_work(own + ranks_.size());
      losses[own].copy_(
          run_micro_batch(split_.collated(micro_batches[own], example_key_.with(plan.epoch)),
                          weights, overlaps && is_last ? &reduction : nullptr, step));
      step.timer.end(&StepSeconds::backward);
    }
    if (gatherer_) gatherer_->finish();
    if (ordered_sum_) ordered_sum_->add_round(/*is_last=*/round + ranks_.size() >= count);
    if (gatherer_ || ordered_sum_) step.timer.end(&StepSeconds::communication);
  }
  if (!ordered_sum_) reduction.finish();
  step.timer.end(&StepSeconds::communication);
  return losses;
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
  parameters_.zero_gradients();
  QueuedStep& step = *queued_.emplace_back(std::make_unique<QueuedStep>());
  auto& [report, verdict, timer] = step;
  report = std::move(planned);
  optimizer_.measure(sum_gradients(plan, weights, step));
  timer.end(&StepSeconds::optimizer);
  optimizer_.judge();
  timer.end(&StepSeconds::communication);
  verdict = ops::start_download(optimizer_.verdict());
  optimizer_.update(report.rates);
  timer.end(&StepSeconds::optimizer);
  arrivals_ = optimizer_.start_sharing();
  timer.end(&StepSeconds::communication);
}

StepReport Stepper::step(checkpoint::RunState& state, bool next_follows) {
  if (queued_.empty()) {
    optimizer_.set_verdict(verdict_before(state, optimizer_.scales_loss()));
    queue_step(state.step, state.rate_cuts);
  }
  if (next_follows && !parameters_.device().is_cpu()) queue_step(state.step + 1, state.rate_cuts);

  if (!next_follows && !std::exchange(arrivals_, {}).empty()) optimizer_.collectives().join();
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
