#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/tools/check/check.h"
#include "nlptrain/train/plan.h"
#include "sizes.h"

namespace nlptrain::check {
namespace {

void examine_schedule(const train::RunConfig& config, std::int64_t steps_per_epoch,
                      Findings& findings) {
  const std::int64_t last_step = train::last_step_of(config.train, steps_per_epoch);
  findings.facts.push_back(fmt::format("schedule: {} steps, {} an epoch; {} of warm-up", last_step,
                                       steps_per_epoch,
                                       config.train.groups.front().schedule.warmup_in(last_step)));
  for (const auto& [name, schedule] : config.train.groups) {
    findings.facts.push_back(
        fmt::format("  the learning rate ({}) peaks at {:.2e}", name, schedule.peak(last_step)));
    if (schedule.warmup_steps <= last_step) continue;
    findings.warnings.push_back(fmt::format(
        "the warm-up of {} steps is longer than the run's {}, so train.{} is never reached",
        schedule.warmup_steps, last_step, name));
  }
}

std::int64_t checkpoints_held(const train::TrainConfig& config, std::int64_t last_step) {
  const std::int64_t by_steps =
      config.save_every > 0 ? (last_step + config.save_every - 1) / config.save_every : 1;
  if (config.keep_checkpoints == 0) return by_steps;
  // The oldest goes only once the newest is whole.
  const std::int64_t most = config.keep_checkpoints + 1;
  return config.save_interval != 0 ? most : std::min(most, by_steps);
}

void examine_disk(const train::Run& run, const Target& target, std::int64_t last_step,
                  Findings& findings) {
  const train::Footprint model(run.task.parameters().census(), {}, /*shards_layers=*/false,
                               &run.config.train);
  fs::path folder = fs::absolute(run.config.output_dir);
  while (!fs::exists(folder)) folder = folder.parent_path();
  if (!fs::is_directory(folder))
    throw InputError("output_dir: {} is not a folder", folder.string());
  blaming("output_dir", [&] { io::require_writable(folder); });

  // Each tensor's weights and two moments begin on pages of their own.
  constexpr std::int64_t kPaddingPerTensor = 3 * std::int64_t{4096};
  const std::int64_t checkpoint = model.weights + model.moments +
                                  kPaddingPerTensor * std::ssize(run.task.parameters().tensors());
  const std::int64_t held = checkpoints_held(run.config.train, last_step);
  const std::int64_t total = target.runs * (held * checkpoint + 2 * model.weights);
  const auto free = static_cast<std::int64_t>(fs::space(folder).available);
  findings.facts.push_back(fmt::format(
      "disk: up to {}, for {} checkpoint(s) of {} and two models of {}{}; {} is free",
      size_of(total), held, size_of(checkpoint), size_of(model.weights),
      target.runs > 1 ? fmt::format(" in each of {} trials", target.runs) : "", size_of(free)));
  if (total > free) {
    findings.warnings.push_back(
        fmt::format("the run may need {} in output_dir, and {} is free; see train.keep_checkpoints",
                    size_of(total), size_of(free)));
  }
}

// With `train.batch_tokens` this walks all the examples.
std::int64_t count_epoch_steps(const train::Run& run) {
  return train::sampler_for(*run.task.split("train"), run.config).steps_per_epoch();
}

void examine_memory_and_disk(const train::Run& run, const Target& target,
                             std::int64_t steps_per_epoch, Findings& findings) {
  examine_memory(run, target.hardware, findings);
  examine_disk(run, target, train::last_step_of(run.config.train, steps_per_epoch), findings);
}

}  // namespace

void examine_needs(const train::Run& run, const Target& target, Findings& findings) {
  examine_memory_and_disk(run, target, count_epoch_steps(run), findings);
}

void examine_training(const train::Run& run, const Target& target, Findings& findings) {
  const std::int64_t steps_per_epoch = count_epoch_steps(run);
  examine_schedule(run.config, steps_per_epoch, findings);
  if (const std::optional<std::int64_t> step = train::require_trainable(run))
    findings.facts.push_back(fmt::format("  output_dir already holds this run, at step {}", *step));
  examine_memory_and_disk(run, target, steps_per_epoch, findings);
}

}  // namespace nlptrain::check
