#include "nlptrain/train/progress.h"

#include "nlptrain/core/log.h"
#include "nlptrain/report/console.h"

namespace nlptrain::train {

void Progress::add(const StepReport& report, double seconds) {
  last_ = report;
  ++steps_since_start_;
  ++totals_.steps;
  totals_.examples += report.examples;
  totals_.tokens += report.tokens;
  totals_.seconds += seconds;
  if (report.skipped) {
    ++totals_.skipped;
    return;
  }
  totals_.labels += static_cast<double>(report.labels);
  totals_.loss += report.loss * static_cast<double>(report.labels);
}

void Progress::flush(std::int64_t step) {
  const Totals totals = std::exchange(totals_, {});
  if (totals.steps == 0) return;
  const report::Progress line{
      .step = step,
      .last_step = stepper_.last_step(),
      .epoch = static_cast<double>(step) / static_cast<double>(stepper_.steps_per_epoch()),
      .loss = totals.labels > 0 ? totals.loss / totals.labels : last_.loss,
      .learning_rate = last_.rates.front(),
      .tokens_per_second = static_cast<double>(totals.tokens) / totals.seconds,
      .seconds_left = since_start_.seconds() / static_cast<double>(steps_since_start_) *
                      static_cast<double>(stepper_.last_step() - step)};
  Json fields = {{"epoch", line.epoch}, {"loss", line.loss}};
  for (std::size_t group = 0; group < config_.groups.size(); ++group)
    fields[config_.groups[group].name] = last_.rates[group];
  fields.update({{"grad_norm", last_.gradient_norm},
                 {"examples", totals.examples},
                 {"tokens", totals.tokens},
                 {"seconds", totals.seconds},
                 {"skipped_steps", totals.skipped}});
  folder_.record("train", step, fields);
  log::info("{}", report::describe(line));
}

}  // namespace nlptrain::train
