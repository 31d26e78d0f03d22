#include "nlptrain/tools/sweep/ledger.h"

#include <algorithm>
#include <tuple>

#include "nlptrain/core/log.h"
#include "nlptrain/core/progress.h"

namespace nlptrain::sweep {

using enum Trial::State;

Ledger::Ledger(Trials& trials, const Folder& folder, Keep keep)
    : trials_(trials), folder_(folder), keep_(keep) {
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (trials[i].state == kWaiting) queue_.push_back(i);
    if (trials[i].state == kFailed) folder.note(trials[i]);
  }
  std::ranges::stable_sort(queue_, {}, [&](std::size_t i) {
    return std::pair(!trials[i].error.empty(), -trials[i].cost);
  });
  log::info("{} of {} done; {} to run", trials.size() - queue_.size(), trials.size(),
            queue_.size());
}

std::optional<std::size_t> Ledger::next(const std::string& host) {
  if (queue_.empty()) return std::nullopt;
  const std::size_t index = queue_.front();
  queue_.pop_front();
  const Trial& trial = trials_[index];
  const bool has_begun = fs::exists(folder_.of(trial) / "checkpoints");
  log::announce(log::Level::kInfo,
                fmt::format("{} {} on {}", has_begun ? "resuming" : "starting", trial.name, host));
  return index;
}

void Ledger::record(const Report& report) {
  Trial& trial = trials_.at(report.trial);
  trial.results = report.results;
  trial.error = report.error;
  trial.host = report.host;
  trial.seconds += report.seconds;
  if (!report.error.empty()) trial.state = kFailed;
  if (report.results.is_object()) trial.state = kFinished;
  folder_.note(trial);
  if (trial.state == kWaiting) return;

  std::string line =
      fmt::format("{} of {} done: {} {} on {} in {}", trials_.size() - count(kWaiting),
                  trials_.size(), trial.name, trial.state == kFailed ? "failed" : "finished",
                  report.host, describe_duration(report.seconds));
  if (trial.state == kFailed) {
    log::announce(log::Level::kWarning, line + ": " + trial.error);
    return;
  }
  std::ignore = folder_.settle_best(trials_, trial.task, keep_);
  if (const std::optional<double> score = trial.score())
    line += fmt::format(", {} {:.4f}", trial.metric(), *score);
  log::announce(log::Level::kInfo, line);
}

std::size_t Ledger::count(Trial::State state) const {
  return std::ranges::count(trials_, state, &Trial::state);
}

}  // namespace nlptrain::sweep
