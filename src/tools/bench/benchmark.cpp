#include "nlptrain/tools/bench/benchmark.h"

#include <ATen/ops/rand.h>
#include <c10/core/GradMode.h>

#include <cmath>
#include <numeric>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/ops.h"
#include "nlptrain/train/stepper.h"
#include "timed_communicator.h"

namespace nlptrain::bench {
namespace {

// Raise this when a field goes or changes its meaning.
constexpr int kFormatVersion = 1;

double mean_over(const comm::Communicator& ranks, double value) {
  return comm::sum(ranks, value) / ranks.size();
}

// Sums over the timed steps. Counts are of all ranks, and times are this rank's.
struct Measurements {
  std::int64_t examples = 0;
  std::int64_t tokens = 0;
  double flops = 0;
  double last_loss = 0;
  std::int64_t micro_batch_tokens = 0;
  std::int64_t replays = 0;
  std::vector<double> step_seconds;
  train::StepSeconds phases;
  CollectiveSeconds collectives;

  void add(const train::StepReport& step, double seconds) {
    examples += step.examples;
    tokens += step.tokens;
    flops += static_cast<double>(step.flops);
    last_loss = step.loss;
    step_seconds.push_back(seconds);
    phases.forward += step.seconds.forward;
    phases.backward += step.seconds.backward;
    phases.communication += step.seconds.communication;
    phases.optimizer += step.seconds.optimizer;
  }

  [[nodiscard]] double seconds() const {
    return std::accumulate(step_seconds.begin(), step_seconds.end(), 0.0);
  }
  // From a rank's sum to the mean of a step on a rank. Collective.
  [[nodiscard]] double per_step(const comm::Communicator& ranks, double sum) const {
    return mean_over(ranks, sum) / static_cast<double>(step_seconds.size());
  }
};

train::StepReport take_whole_step(train::Stepper& stepper, checkpoint::RunState& state,
                                  std::int64_t last) {
  train::StepReport report = stepper.step(state, /*next_follows=*/state.step + 1 < last);
  // A skipped step has no update, and would pass for a fast one. Overflows are part of fp16.
  if (report.skipped && !report.overflowed)
    throw Error("the loss or gradient of step {} is not finite; lower train.lr", state.step);
  return report;
}

// This rank's seconds for `rounds` of the work, which all ranks start at once. Collective.
double time_together(const comm::Communicator& ranks, std::int64_t rounds,
                     const std::function<void()>& work) {
  ops::mark_now()->wait();
  wait_for_all(ranks);
  const Stopwatch watch;
  for (std::int64_t round = 0; round < rounds; ++round) work();
  ops::mark_now()->wait();
  return watch.seconds();
}

// In a step a GPU's transfers are partly hidden, so their own speed shows only outside one.
CollectiveSeconds time_alone(const comm::Communicator& ranks, optim::Optimizer& optimizer,
                             std::int64_t rounds) {
  return {
      .reduce_scatter = time_together(ranks, rounds, [&] { optimizer.start_reduction().finish(); }),
      .all_gather = time_together(ranks, rounds, [&] { optimizer.share(); })};
}

Measurements take_steps(const train::Run& run, const Config& config) {
  constexpr double kLongestSilenceSeconds = 30;
  train::RunConfig run_config = run.config;
  run_config.train.max_steps = config.warmup_steps + config.steps;
  Measurements measured;
  const TimedCommunicator timed(run.ranks, run.task.parameters().whole_values().numel(),
                                measured.collectives);
  // Making a GPU's host wait for the other ranks would undo the overlap that is being measured. And
  // with sharded layers or virtual ranks, a step has other transfers than those two.
  const nn::Placement& placement = run.task.parameters().placement();
  const bool times_alone =
      ops::current_gpu() || placement.shards_layers || placement.is_reproducible;
  train::Stepper stepper(times_alone ? run.ranks : timed, run.task, run_config, run.ranks_on_node);
  measured.micro_batch_tokens = stepper.micro_batch_tokens();
  checkpoint::RunState state;

  log::info("timing {} steps, after {} to warm up", config.steps, config.warmup_steps);
  while (state.step < config.warmup_steps) take_whole_step(stepper, state, config.warmup_steps);
  measured.collectives = {};
  const std::int64_t earlier_replays = stepper.replays();
  wait_for_all(run.ranks);
  Stopwatch since_last_line;
  while (state.step < stepper.last_step()) {
    const Stopwatch watch;
    const train::StepReport report = take_whole_step(stepper, state, stepper.last_step());
    measured.add(report, watch.seconds());
    if (since_last_line.seconds() < kLongestSilenceSeconds) continue;
    log::info("timed {} of {} steps", measured.step_seconds.size(), config.steps);
    since_last_line = {};
  }
  measured.replays = stepper.replays() - earlier_replays;
  if (times_alone) measured.collectives = time_alone(run.ranks, stepper.optimizer(), config.steps);
  return measured;
}

at::Tensor random_matrix(std::int64_t size) {
  const at::Tensor matrix = at::rand({size, size}, at::kFloat);
  return ops::current_gpu() ? matrix.to(ops::current_device(), ops::gpu::activation_type())
                            : matrix;
}

// A rank's FLOP/s in a matmul of two square matrices, while all ranks do one: the mean over the
// ranks, in the best of a few rounds. Collective.
double measure_matrix_rate(const comm::Communicator& ranks, std::int64_t size) {
  constexpr int kFewestRounds = 3;
  constexpr int kMostRounds = 50;
  constexpr double kEnoughSeconds = 0.75;

  const c10::NoGradGuard no_gradients;
  const at::Tensor input = random_matrix(size);
  const at::Tensor weight = random_matrix(size);
  // A GPU is through one matmul in about the time that it takes to launch it and wait for it.
  const int products = ops::current_gpu() ? 20 : 1;
  const double flops = 2 * std::pow(size, 3) * products;
  ops::linear(input, weight);  // The first one pays for fresh pages.

  double best = 0;
  double spent = 0;
  for (int round = 0; round < kFewestRounds || (round < kMostRounds && spent < kEnoughSeconds);
       ++round) {
    const double seconds = time_together(ranks, products, [&] { ops::linear(input, weight); });
    best = std::max(best, mean_over(ranks, flops / seconds));
    spent += comm::largest(ranks, seconds);
  }
  return best;
}

// Interpolates between the two nearest values.
double quantile(const std::vector<double>& sorted, double fraction) {
  const double place = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - std::floor(place));
}

Json describe_steps(const comm::Communicator& ranks, const Measurements& measured) {
  std::vector<double> sorted = measured.step_seconds;
  for (double& seconds : sorted) seconds = mean_over(ranks, seconds);
  std::ranges::sort(sorted);
  return {{"mean", measured.per_step(ranks, measured.seconds())},
          {"min", sorted.front()},
          {"p50", quantile(sorted, 0.5)},
          {"p90", quantile(sorted, 0.9)},
          {"p99", quantile(sorted, 0.99)},
          {"max", sorted.back()}};
}

Json describe_phases(const comm::Communicator& ranks, const Measurements& measured) {
  const auto& [forward, backward, communication, optimizer] = measured.phases;
  const double waiting = measured.collectives.waiting;
  const double other = measured.seconds() - forward - backward - communication - optimizer;
  return {{"forward", measured.per_step(ranks, forward)},
          {"backward", measured.per_step(ranks, backward)},
          {"communication", measured.per_step(ranks, communication - waiting)},
          {"waiting", measured.per_step(ranks, waiting)},
          {"optimizer", measured.per_step(ranks, optimizer)},
          {"other", measured.per_step(ranks, other)}};
}

Json describe_collectives(const train::Run& run, const Measurements& measured) {
  const std::size_t buffer = run.task.parameters().whole_values().nbytes();
  // A rank sends, and receives, every shard but one.
  const std::size_t sent = buffer - buffer / run.ranks.size();
  const auto describe = [&](double sum) {
    const double seconds = measured.per_step(run.ranks, sum);
    return sent == 0 ? Json()
                     : Json{{"seconds", seconds},
                            {"bytes_per_second", static_cast<double>(sent) / seconds}};
  };
  return {{"buffer_bytes", buffer},
          {"reduce_scatter", describe(measured.collectives.reduce_scatter)},
          {"all_gather", describe(measured.collectives.all_gather)}};
}

}  // namespace

Json run_benchmark(const train::Run& run, const Config& config) {
  const comm::Communicator& ranks = run.ranks;
  const Measurements measured = take_steps(run, config);
  const std::int64_t batch_size = measured.examples / config.steps;
  if (batch_size < ranks.size())
    log::warn("a step has {} examples, so some of the {} ranks were idle", batch_size,
              ranks.size());
  // Before the large matmul, whose matrices are no part of training.
  const double peak_memory = comm::largest(
      ranks, static_cast<double>(ops::current_gpu() ? ops::gpu_backend()->peak_memory_bytes()
                                                    : peak_memory_bytes()));
  const double matrix_rate = measure_matrix_rate(ranks, config.matrix_size);

  const double seconds = mean_over(ranks, measured.seconds());
  const double flop_rate = measured.flops / seconds;
  Json report = {
      {"format_version", kFormatVersion},
      {"parameters", run.task.parameters().count()},
      {"batch_size", batch_size},
      {"micro_batch_tokens", measured.micro_batch_tokens},
      {"shard", run.task.parameters().placement().shards_layers ? "parameters" : "optimizer"},
      {"steps", config.steps},
      {"graph_replays", std::lround(comm::sum(ranks, static_cast<double>(measured.replays)))},
      {"examples", measured.examples},
      {"tokens", measured.tokens},
      {"flops", measured.flops},
      {"seconds", seconds},
      {"loss", measured.last_loss},
      {"examples_per_second", static_cast<double>(measured.examples) / seconds},
      {"tokens_per_second", static_cast<double>(measured.tokens) / seconds},
      {"flops_per_second", flop_rate},
      {"fraction_of_matrix_rate", flop_rate / (matrix_rate * ranks.size())},
      {"matrix", {{"size", config.matrix_size}, {"flops_per_second", matrix_rate}}},
      {"step_seconds", describe_steps(ranks, measured)},
      {"phase_seconds", describe_phases(ranks, measured)},
      {"collectives", describe_collectives(run, measured)},
      {"peak_memory_bytes", static_cast<std::int64_t>(peak_memory)}};
  report.update(run.records.environment);
  report["hardware"]["nodes"] = std::lround(comm::sum(ranks, 1.0 / run.ranks_on_node));
  report["config"] = run.records.config;
  return report;
}

}  // namespace nlptrain::bench
