#include "nlptrain/train/progress.h"

#include <algorithm>

#include "nlptrain/core/log.h"

namespace nlptrain::train {
namespace {

// Where steps are slow, `log_every` of them would leave the log silent for an hour.
constexpr double kLongestSilenceSeconds = 60;

// So that a short run has curves too.
std::int64_t usual_log_interval(std::int64_t last_step) {
  constexpr std::int64_t kPoints = 20;
  constexpr std::int64_t kLongest = 50;
  return std::clamp<std::int64_t>(last_step / kPoints, 1, kLongest);
}

}  // namespace

Progress::Progress(RunFolder& folder, const TrainConfig& config, const Stepper& stepper,
                   std::int64_t steps_taken)
    : folder_(folder), config_(config), stepper_(stepper) {
  meter_.start_from(static_cast<double>(steps_taken) / static_cast<double>(stepper.last_step()));
}

void Progress::add(std::int64_t step, const StepReport& report, double seconds) {
  step_ = step;
  last_ = report;
  ++steps_since_start_;
  ++totals_.steps;
  totals_.examples += report.examples;
  totals_.tokens += report.tokens;
  totals_.flops += static_cast<double>(report.flops);
  totals_.seconds += seconds;
  if (report.skipped) {
    ++totals_.skipped;
  } else {
    totals_.labels += static_cast<double>(report.labels);
    totals_.loss += report.loss * static_cast<double>(report.labels);
  }
  const std::int64_t last = stepper_.last_step();
  meter_.update_bar(static_cast<double>(step) / static_cast<double>(last),
                    fmt::format("step {}/{}, loss {:.4f}", step, last, state().loss));
  if (step % config_.log_every.value_or(usual_log_interval(last)) == 0 || step == last) {
    flush();
  } else if (since_last_line_.seconds() > kLongestSilenceSeconds) {
    log_line();
  }
}

void Progress::flush() {
  if (totals_.steps == 0) return;
  log_line();
  const telemetry::Progress line = state();
  Json fields = {{"epoch", line.epoch}, {"loss", line.loss}};
  for (std::size_t group = 0; group < config_.groups.size(); ++group)
    fields[config_.groups[group].name] = last_.rates[group];
  fields.update({{"grad_norm", last_.gradient_norm},
                 {"examples", totals_.examples},
                 {"tokens", totals_.tokens},
                 {"flops", totals_.flops},
                 {"seconds", totals_.seconds},
                 {"skipped_steps", totals_.skipped}});
  if (last_.loss_scale > 0) fields["loss_scale"] = last_.loss_scale;
  folder_.record("train", step_, fields);
  totals_ = {};
}

telemetry::Progress Progress::state() const {
  return {.step = step_,
          .last_step = stepper_.last_step(),
          .epoch = static_cast<double>(step_) / static_cast<double>(stepper_.steps_per_epoch()),
          .loss = totals_.labels > 0 ? totals_.loss / totals_.labels : last_.loss,
          .learning_rate = last_.rates.front(),
          .tokens_per_second = static_cast<double>(totals_.tokens) / totals_.seconds,
          .seconds_left = since_start_.seconds() / static_cast<double>(steps_since_start_) *
                          static_cast<double>(stepper_.last_step() - step_)};
}

void Progress::log_line() {
  log::write(log::Level::kProgress, telemetry::describe(state()));
  since_last_line_ = {};
}

}  // namespace nlptrain::train
