#include <algorithm>

#include "delivery.h"
#include "nlptrain/checkpoint/run_state.h"
#include "nlptrain/cli/commands.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/comm/switchboard.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/system.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/remote/url.h"
#include "nlptrain/runs/own_files.h"
#include "nlptrain/tools/report/report.h"
#include "nlptrain/tools/sweep/summary.h"
#include "nlptrain/weights/model_zip.h"
#include "trial_runner.h"

namespace nlptrain::cli {
namespace {

using enum sweep::Trial::State;

constexpr int kFormatVersion = 1;

double cost_of(const train::TrainConfig& config, const Preview& preview) {
  const auto all = static_cast<double>(preview.examples);
  const double batch = config.batch_tokens ? static_cast<double>(*config.batch_tokens) /
                                                 std::max(preview.tokens_per_example, 1.0)
                                           : static_cast<double>(config.batch_size);
  const double examples = config.max_steps
                              ? static_cast<double>(*config.max_steps) * std::min(batch, all)
                              : config.epochs.value_or(1) * all;
  return examples * preview.flops_per_example;
}

// All ranks hold the plan. The trials' states and the folder are the root's.
class Sweep {
 public:
  Sweep(const Invocation& invocation, SweepPlan plan)
      : ranks_(invocation.ranks),
        overwrites_(asks_to_overwrite(invocation)),
        plan_(std::move(plan)),
        job_(invocation.session, ranks_, plan_.base),
        common_(checked_settings()),
        delivery_(ranks_, common_),
        runner_(invocation.session, plan_, common_, job_.start_runtime()) {}

  void run() {
    comm::on_root(ranks_, [&] { open_folder(); });
    require_shared_folder();
    prepare();
    comm::end_start_up();
    comm::on_root(ranks_, [&] { begin(); });
    run_trials();
    const Json summary = comm::json_from_root(ranks_, [&] { return conclude(); });
    print(ranks_, sweep::summary_table(summary));
    deliver(summary);
    if (const Json& counts = summary["counts"]; counts["failed"] > 0) {
      throw Error(
          "{} of {} trials failed; {} has the causes, and the same command tries them again",
          to_line(counts["failed"]), to_line(counts["trials"]),
          (fs::path(common_.output_dir) / sweep::kSummaryJson).string());
    }
    log::info("finished; the results are in {}", common_.output_dir);
  }

 private:
  [[nodiscard]] const CommonSettings& checked_settings() const {
    const CommonSettings& common = job_.settings().common();
    if (common.output_dir.empty()) throw InputError("output_dir: missing; name the sweep's folder");
    require_whole_groups(common.sweep, ranks_.size());
    schedule_stop(common.deadlines);
    log_how_to_stop();
    return common;
  }

  [[nodiscard]] bool leads_group() const {
    return ranks_.rank() % common_.sweep.ranks_per_trial == 0;
  }

  void open_folder() {
    if (runs::holds_training_run(common_.output_dir))
      throw InputError("output_dir: {} holds a single run; choose another folder",
                       common_.output_dir);
    folder_ = std::make_unique<sweep::Folder>(common_.output_dir);
    folder_->refuse_foreign_files(plan_.trials, common_.export_zip);
    if (!overwrites_) folder_->recall(plan_.trials);
    const fs::path best = fs::weakly_canonical(overwrites_ ? folder_->path() : folder_->best(""));
    for (const std::vector<std::size_t>& batch : plan_.batches) {
      for (const auto& [key, model] : Settings(plan_.layers_of(batch.front())).starting_models()) {
        std::error_code ignored;
        if (fs::weakly_canonical(model, ignored).native().starts_with((best / "").native()))
          throw InputError("{}: this sweep could write over it; choose another output_dir", key);
      }
    }
  }

  void require_shared_folder() const {
    std::optional<io::Staged> token;
    const fs::path path = comm::from_root(ranks_, [&] {
      write_file(token.emplace(folder_->path() / "shared").path(), "");
      return token->path();
    });
    comm::on_all(ranks_, [&] {
      if (leads_group() && !fs::exists(path))
        throw InputError("output_dir: a sweep needs a folder that all its nodes share");
    });
  }

  // Each model and data set is fetched, tokenised and taught from once, by all ranks.
  void prepare() {
    std::size_t refused = 0;
    std::string first_refusal;
    for (const std::vector<std::size_t>& batch : plan_.batches) {
      log::info("preparing {} trial(s) of {}", batch.size(), plan_.trials[batch.front()].task);
      const Preview preview = runner_.preview(ranks_, batch.front(), overwrites_);
      comm::on_root(ranks_, [&] {
        for (const std::size_t trial : batch) take_in(preview, trial);
      });
      if (!preview.outcome.has_failed()) continue;
      const std::string cause = describe_failure(preview.outcome);
      if (preview.outcome.kind == comm::Outcome::Kind::kBadInput && refused++ == 0)
        first_refusal = cause;
      if (plan_.batches.size() > 1 || refused == 0) log::warn("they cannot run: {}", cause);
    }
    comm::on_root(ranks_, [&] {
      if (refused == plan_.batches.size() &&
          std::ranges::count(plan_.trials, kFinished, &sweep::Trial::state) == 0)
        throw InputError("{}", first_refusal);
    });
  }

  void take_in(const Preview& preview, std::size_t index) {
    sweep::Trial& trial = plan_.trials[index];
    if (preview.outcome.has_failed()) {
      if (trial.state == kFinished) return;
      trial.state = kFailed;
      trial.error = describe_failure(preview.outcome);
      return;
    }
    if (common_.sweep.keep == sweep::Keep::kBest && preview.content["data.valid"].is_null())
      throw InputError("sweep.keep: {} has no validation split by which to tell the best",
                       trial.task);
    trial.cost = cost_of(Settings(plan_.layers_of(index)).common().run.train, preview);
    if (trial.state != kFinished) return;
    checkpoint::require_same_identity(trial.results["resume"]["identity"], preview.content,
                                      folder_->of(trial) / "results.json");
    const bool has_model = runs::has_model(folder_->of(trial));
    const bool has_checkpoint =
        !runs::checkpoint_steps(folder_->of(trial) / runs::kCheckpoints).empty();
    const bool is_current = train::are_of_splits(trial.results, preview.splits);
    if (!is_current && !has_model && !has_checkpoint) {
      throw InputError(
          "data.test: it has changed, and {} has no model left to score again; undo that, or start "
          "afresh with --overwrite",
          folder_->of(trial).string());
    }
    if (!is_current || (!has_model && has_checkpoint)) trial.state = kWaiting;
  }

  void begin() {
    folder_->begin();
    if (overwrites_) folder_->clear();
    ledger_ = std::make_unique<sweep::Ledger>(plan_.trials, *folder_, common_.sweep.keep);
    const auto groups = static_cast<std::size_t>(ranks_.size() / common_.sweep.ranks_per_trial);
    if (const std::size_t waiting = ledger_->count(kWaiting); waiting > 0 && waiting < groups)
      log::warn("{} of the {} groups of ranks will have no trial", groups - waiting, groups);
  }

  // On the root: records the asking group's last trial, and names its next, if it wants one.
  Json deal(const Json& question) {
    if (question.contains("report")) ledger_->record(sweep::Report::from_json(question["report"]));
    const std::optional<std::size_t> next =
        question["is_stopping"] == true ? std::nullopt : ledger_->next(question["host"]);
    return next ? Json{{"index", *next}, {"name", plan_.trials[*next].name}} : Json();
  }

  void run_trials() {
    const std::unique_ptr<comm::Communicator> group =
        ranks_.split(static_cast<int>(ranks_.rank() / common_.sweep.ranks_per_trial));
    comm::Switchboard root(ranks_, std::bind_front(&Sweep::deal, this));
    Json question = {{"host", host_name()}};
    bool was_stopped = false;
    while (true) {
      const Json next = comm::json_from_root(*group, [&] {
        question["is_stopping"] = was_stopped || comm::requested_stop() != comm::StopCause::kNone;
        return root.ask(question);
      });
      if (next.is_null()) break;
      const sweep::Report report = runner_.train(*group, next["index"], next["name"]);
      was_stopped = report.results.is_null() && report.error.empty();
      question["report"] = report.to_json();
    }
    const double cause = comm::largest(ranks_, static_cast<double>(comm::requested_stop()));
    comm::on_root(ranks_, [&] {
      if (ledger_->count(kWaiting) == 0) return;
      throw comm::Stopped(
          fmt::format("{} with {} of {} done",
                      comm::name_of(static_cast<comm::StopCause>(static_cast<int>(cause))),
                      plan_.trials.size() - ledger_->count(kWaiting), plan_.trials.size()));
    });
  }

  void write_report() const {
    std::vector<report::RunRecord> records;
    for (const sweep::Trial& trial : plan_.trials) {
      if (fs::exists(folder_->of(trial) / "config.json"))
        records.push_back(report::read_run(folder_->of(trial), trial.results));
    }
    if (!records.empty()) report::write_report(folder_->path() / report::kReportFile, records);
  }

  // Writes the summaries. summary.json comes last, because it shows that the sweep has ended.
  Json conclude() {
    Json summary = {{"format_version", kFormatVersion},
                    {"status", ledger_->count(kFailed) == 0 ? "finished" : "failed"}};
    summary.update(sweep::summarise(plan_.trials));
    sweep::Trials contenders = plan_.trials;
    for (const auto& [task, best] : summary["best"].items()) {
      const std::optional<sweep::Trial> kept =
          folder_->settle_best(plan_.trials, task, common_.sweep.keep);
      if (kept && kept->beats(*sweep::ranking(plan_.trials, task).front())) {
        log::info("the best of {} is still {}, of an earlier launch", task, kept->name);
        best.update({{"trial", kept->name}, {"score", kept->score().value_or(0)}});
        contenders.push_back(*kept);
      }
      const bool is_kept = kept && best["trial"] == kept->name;
      best["model"] = is_kept ? Json("best/" + task) : Json();
      if (!is_kept)
        log::warn("the model of {}, the best of {}, is gone", best["trial"].get<std::string>(),
                  task);
      if (kept && common_.export_zip)
        weights::write_model_zip(folder_->best(task), folder_->best(task).string() + ".zip");
    }
    summary["leaderboard"] = sweep::write_leaderboard(contenders, *folder_);
    summary["config"] = remote::without_any_secrets(config::values_of(
        job_.settings().options(),
        [](const config::Option& option) { return command_of_key(option.key) != "bench"; }));
    write_report();
    io::write_file_atomically(folder_->path() / sweep::kSummaryCsv, sweep::summary_csv(summary));
    io::write_file_atomically(folder_->path() / sweep::kSummaryJson, to_document(summary));
    return summary;
  }

  void deliver(const Json& summary) const {
    std::vector<std::string> entries;
    for (const Json& trial : summary["trials"]) {
      const fs::path folder = sweep::trial_folder("", trial["name"]);
      entries.push_back(folder / sweep::kTrialNote);
      std::ranges::copy(run_records_in(folder), std::back_inserter(entries));
    }
    entries.insert(entries.end(), {"best", sweep::kLeaderboardZip, sweep::kLog, report::kReportFile,
                                   sweep::kSummaryCsv, sweep::kSummaryJson});
    delivery_.copy(entries);
  }

  const comm::Communicator& ranks_;
  bool overwrites_;
  SweepPlan plan_;
  Job job_;
  const CommonSettings& common_;
  Delivery delivery_;
  TrialRunner runner_;
  std::unique_ptr<sweep::Folder> folder_;
  std::unique_ptr<sweep::Ledger> ledger_;
};

}  // namespace

void sweep_command(const Invocation& invocation) {
  Sweep(invocation, SweepPlan::make(config_layer(invocation), {"", invocation.overrides})).run();
}

}  // namespace nlptrain::cli
