#include "nlptrain/cli/deadlines.h"

#include <unistd.h>
#include <algorithm>
#include <charconv>
#include <chrono>

#include "nlptrain/comm/stop.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/progress.h"
#include "nlptrain/core/system.h"

namespace nlptrain::cli {
namespace {

constexpr double kDefaultEndMargin = 120;

std::optional<double> seconds_to_job_end() {
  const std::optional<std::string> text = environment_variable("SLURM_JOB_END_TIME");
  if (!text) return std::nullopt;
  std::int64_t end = 0;
  const char* last = text->data() + text->size();
  if (std::from_chars(text->data(), last, end).ptr != last || end <= 0) {
    log::warn("SLURM_JOB_END_TIME is ignored: \"{}\" is not a Unix time", *text);
    return std::nullopt;
  }
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return std::max(static_cast<double>(end) - now.count(), 0.0);
}

}  // namespace

void schedule_stop(const Deadlines& deadlines) {
  if (deadlines.time_limit > 0)
    comm::request_stop_at(deadlines.time_limit, comm::StopCause::kTimeLimit);
  const std::optional<double> left = seconds_to_job_end();
  if (!left) return;
  // With the whole default, a short job would be requeued for ever without taking a step.
  const double margin = deadlines.end_margin.value_or(std::min(kDefaultEndMargin, *left / 2));
  comm::request_stop_at(comm::seconds_since_launch() + *left - margin, comm::StopCause::kJobEnd);
  log::info("the Slurm job ends in {}; training stops {} before that", describe_duration(*left),
            describe_duration(margin));
}

void log_how_to_stop() {
  log::info("to save and stop, run `kill -USR1 {}` on {}", ::getpid(), host_name());
}

}  // namespace nlptrain::cli
