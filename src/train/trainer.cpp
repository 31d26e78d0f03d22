#include "nlptrain/checkpoint/checkpoints.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/train/progress.h"
#include "nlptrain/train/run.h"
#include "request_poll.h"
#include "results.h"
#include "saver.h"
#include "validator.h"

namespace nlptrain::train {
namespace {

void require_validations_for_plateau(const Run& run) {
  if (run.config.train.cuts_rates_on_plateaus() && run.task.split("valid") == nullptr)
    throw InputError("train.schedule: plateau goes by validations, and data.valid is missing");
}

// Where the run that wrote the results ended, if one did. Another run's are an InputError.
std::optional<checkpoint::RunState> final_state_in(const Json& results, const Json& identity,
                                                   const fs::path& file) {
  if (!results.contains("resume")) return std::nullopt;
  checkpoint::require_same_identity(results["resume"].at("identity"), identity, file);
  return checkpoint::RunState::from_json(results["resume"].at("state"));
}

// With no checkpoint to go on from, only a run that was cut short before its first may start again.
void refuse_to_replace_other_work(const Run& run) {
  const fs::path& folder = run.config.output_dir;
  const auto refuse = [&](const char* work) {
    throw InputError(
        "output_dir: {} has {} but no checkpoint to go on from; choose another folder, or start "
        "afresh with --overwrite",
        folder.string(), work);
  };
  if (runs::object_in(folder / runs::kResults).contains("resume")) refuse("results");
  if (!runs::has_model(folder)) return;
  const Json saved = runs::object_in(folder / runs::kConfig);
  Json wanted = run.records.identity;
  for (const char* key : {"model.pretrained", "data.train", "data.valid"})
    wanted[key] = value_at_key(run.records.config, key);
  for (const auto& [key, value] : wanted.items()) {
    const Json before = value_at_key(saved, key);
    if (!saved.contains("task") || (!before.is_null() && before != value)) refuse("a model");
  }
}

bool is_due(std::int64_t step, std::int64_t every) {
  return every > 0 && step % every == 0;
}

class Trainer {
 public:
  explicit Trainer(const Run& run)
      : run_(run),
        config_(run.config),
        identity_(identity_of(run)),
        folder_(run.ranks, config_.output_dir, outputs_of(run.task, /*trains=*/true)),
        stepper_(run.ranks, run.task, config_, run.ranks_on_node),
        checkpoints_(folder_.checkpoints(), identity_, run.ranks, run.task.parameters(),
                     stepper_.optimizer()),
        saver_(checkpoints_, folder_, run),
        validator_(run, folder_, stepper_.first_batches(config_.eval.train_batches)) {}

  // Returns what stopped it early, if anything did.
  std::optional<std::string> run() {
    if (config_.overwrites)
      comm::on_root(run_.ranks, [&] { runs::remove_training_run(folder_.path()); });
    const Json earlier = folder_.read_results();
    const std::optional<checkpoint::RunState> ended =
        final_state_in(earlier, identity_, folder_.results());
    if (ended && is_over(*ended) && folder_.exported_step()) {
      state_ = *ended;
      return review(earlier);
    }
    const std::optional<checkpoint::RunState> restored = checkpoints_.restore();
    if (!restored) comm::on_root(run_.ranks, [&] { refuse_to_replace_other_work(run_); });
    state_ = restored.value_or(checkpoint::RunState());
    if (state_.best_score && !folder_.exported_step()) {
      log::warn("{} is gone, so the best model from here on takes its place",
                folder_.model().string());
      state_.best_score.reset();
    }
    comm::end_start_up();
    folder_.begin(run_.records.config);
    folder_.open_metrics(run_, restored);
    log_plan();
    Progress progress(folder_, config_.train, stepper_, state_.step);
    try {
      if (!restored && config_.eval.at_start) validator_.validate(state_);
      take_steps(progress);
      finish();
      return std::nullopt;
    } catch (const comm::Stopped& stop) {
      if (!is_saved_) save(progress, Saver::Pace::kNow);
      saver_.wait();
      folder_.end_tracking();
      return fmt::format("{} at step {}", stop.what(), state_.step);
    }
  }

 private:
  [[nodiscard]] bool is_over(const checkpoint::RunState& state) const {
    return state.is_over(stepper_.last_step(), config_.eval.patience);
  }

  [[nodiscard]] bool scores_hold(const Json& results) const {
    // The first release kept these settings only in the config.
    const Json saved = comm::json_from_root(
        run_.ranks, [&] { return runs::object_in(folder_.path() / runs::kConfig); });
    const Json scoring = value_at_key(results, "resume.scoring");
    for (const auto& [key, value] : run_.records.scoring.items()) {
      const Json before = scoring.is_null() ? value_at_key(saved, key) : scoring.value(key, value);
      if (before != value && !(scoring.is_null() && before.is_null())) return false;
    }
    return are_of_splits(results, split_fingerprints(run_.task));
  }

  // The old results stay until the new ones replace them, since there may be no checkpoint.
  std::optional<std::string> review(const Json& results) {
    if (scores_hold(results) && folder_.has_whole_model()) {
      folder_.write_report();
      log::info("{} is already finished; to go on, raise train.max_steps or train.epochs",
                folder_.path().string());
      return std::nullopt;
    }
    comm::end_start_up();
    folder_.reopen();
    log::info(
        "the run is finished, and is scored again: its test data, generation settings or model's "
        "files have changed");
    try {
      score_exported_model();
      return std::nullopt;
    } catch (const comm::Stopped& stop) {
      return stop.what();
    }
  }

  void log_plan() const {
    const std::string batch = config_.train.batch_tokens
                                  ? fmt::format("about {} tokens", *config_.train.batch_tokens)
                                  : fmt::format("{} examples", config_.train.batch_size);
    log::info(
        "training {:.1f}M parameters for {} steps of {}, {} steps an epoch; at most {} "
        "tokens per pass",
        static_cast<double>(run_.task.parameters().census().trained) / 1e6, stepper_.last_step(),
        batch, stepper_.steps_per_epoch(), stepper_.micro_batch_tokens());
    if (const std::int64_t shares = config_.train.virtual_ranks; shares > 0) {
      log::info("computing as {} ranks would", shares);
      if (run_.ranks.size() > shares)
        log::warn("there are more ranks than train.virtual_ranks, so some may stand idle");
    }
    for (const auto& [name, schedule] : config_.train.groups)
      log::info("the learning rate ({}) peaks at {:.2e}", name,
                schedule.peak(stepper_.last_step()));
    const std::int64_t warmup =
        config_.train.groups.front().schedule.warmup_in(stepper_.last_step());
    if (warmup > stepper_.last_step())
      log::warn("the run ends before its warm-up of {} steps does", warmup);
  }

  void take_steps(Progress& progress) {
    const std::int64_t validate_every =
        config_.eval.every > 0 ? config_.eval.every : stepper_.steps_per_epoch();
    if (state_.owes_validation) conclude_step(progress, /*saves=*/true);
    RequestPoll poll(run_.ranks);
    Requests requests;
    while (!is_over(state_)) {
      const std::int64_t step = state_.step + 1;
      run_.on_step(step);
      if (!requests.any())
        requests = poll.agree({comm::requested_stop(), saver_.is_overdue(), saver_.has_failed(),
                               saver_.awaits_publishing()});
      // A GPU that is already at work on this step finishes it first.
      if (!stepper_.is_ahead()) heed(std::exchange(requests, {}), progress);

      const bool validates = step == stepper_.last_step() || is_due(step, validate_every);
      const bool saves = is_due(step, config_.train.save_every);
      const Stopwatch watch;
      const StepReport report =
          stepper_.step(state_, /*next_follows=*/!validates && !saves && !requests.any());
      is_saved_ = false;
      state_.owes_validation = validates;
      progress.add(step, report, watch.seconds());
      if (report.skipped) note_skipped_step(report);
      conclude_step(progress, saves);
    }
  }

  void heed(const Requests& requests, Progress& progress) {
    if (requests.report_failed_save || requests.publish) saver_.wait();
    if (requests.stop != comm::StopCause::kNone)
      throw comm::Stopped(std::string(comm::name_of(requests.stop)));
    if (requests.save) save_in_passing(progress);
  }

  // A checkpoint comes after all else that its step does, so a resumed run starts at the next step.
  void conclude_step(Progress& progress, bool saves) {
    if (state_.owes_validation) {
      // Or it would not count until the validation was over.
      if (saver_.has_unpublished()) saver_.wait();
      validator_.validate(state_);
      state_.owes_validation = false;
      is_saved_ = false;
    }
    if (is_over(state_)) {
      save(progress, Saver::Pace::kNow);
    } else if (saves) {
      save_in_passing(progress);
    }
  }

  // Amid skipped steps the run may be about to fail, and there is nothing new to keep.
  void save_in_passing(Progress& progress) {
    if (!is_saved_ && state_.skipped_in_a_row == 0) save(progress, Saver::Pace::kBesideTraining);
  }

  void save(Progress& progress, Saver::Pace pace) {
    // Totals are not saved, because their seconds would make equal states differ.
    progress.flush();
    saver_.save(state_, pace);
    is_saved_ = true;
  }

  void note_skipped_step(const StepReport& report) {
    if (report.overflowed) {
      log::info("step {} is skipped: a gradient overflowed, so the loss scale is now {}",
                state_.step, report.loss_scale);
      return;
    }
    log::warn("step {} is skipped: its loss or gradient is not finite", state_.step);
    if (state_.skipped_in_a_row < config_.train.max_skipped_steps) return;
    saver_.wait();
    throw Error(
        "the loss or gradient was not finite for {} steps in a row; try a lower learning rate, in "
        "a new output_dir or with --overwrite",
        state_.skipped_in_a_row);
  }

  // With no validation, nothing has looked at what the last update made of the model. One example
  // may be at fault itself.
  void require_sound_model() const {
    constexpr std::int64_t kExamples = 4;
    const Split& split = *run_.task.split("train");
    for (std::int64_t example = 0, last = std::min(kExamples, split.size()) - 1; example <= last;
         ++example) {
      const Json scores = evaluate(run_.ranks, run_.task.parameters(), split,
                                   {.examples = {example}, .with_predictions = false})
                              .scores;
      if (example == last) require_finite(scores, "training", config_.eval);
      if (are_finite(scores, config_.eval)) return;
    }
  }

  void finish() {
    if (state_.is_out_of_patience(config_.eval.patience)) {
      log::info("stopping early: {} validations without a better {}",
                state_.validations_without_gain, config_.eval.metric);
    }
    if (!state_.best_score) {
      require_sound_model();
      folder_.export_model(run_, state_.step);
    }
    score_exported_model();
  }

  // On all of the split, since the validations may have taken a part, or only its loss.
  void calibrate(std::optional<Evaluation>& validation) const {
    const Split& split = *run_.task.split("valid");
    if (!validation)
      validation = evaluate(run_.ranks, run_.task.parameters(), split,
                            {data::first_indices(split.size()), config_.eval.batch_size});
    run_.task.calibrate(validation->scores);
  }

  // The model says which step it is from, since it may be newer than the checkpoint resumed from.
  void score_exported_model() {
    const std::optional<std::int64_t> best_step = folder_.exported_step();
    if (!best_step) throw Error("{} is gone; run the same command again", folder_.model().string());
    folder_.load_exported_model(run_.task.parameters());
    std::optional<Evaluation> validation = validator_.whole_validation_of(*best_step);
    if (run_.task.calibrates()) calibrate(validation);
    if (run_.task.calibrates() || !folder_.has_whole_model(run_.records.model_settings))
      folder_.export_model(run_, *best_step);
    const Json resume = {
        {"state", state_.to_json()}, {"identity", identity_}, {"scoring", run_.records.scoring}};
    const Json fields = {
        {"model", "model/"}, {"step", state_.step}, {"best_step", *best_step}, {"resume", resume}};
    folder_.end_tracking(finish_run(run_, &folder_, fields, validation));
  }

  const Run& run_;
  const RunConfig& config_;
  Json identity_;
  RunFolder folder_;
  Stepper stepper_;
  checkpoint::Checkpoints checkpoints_;
  Saver saver_;
  Validator validator_;
  checkpoint::RunState state_;
  bool is_saved_ = true;  // Or not worth saving, as before the first step.
};

}  // namespace

Json identity_of(const Run& run) {
  Json identity = run.records.identity;
  identity.update(content_identity(run.task));
  if (const nn::Lora* lora = run.task.parameters().lora())
    identity["base_model"] = lora->base_model;
  return identity;
}

Json content_identity(const Task& task) {
  Json identity = {{"model", task.model_fingerprint()}};
  for (const std::string name : {"train", "valid"}) {
    const Split* split = task.split(name);
    identity["data." + name] = split != nullptr ? split->description().at("fingerprint") : Json();
  }
  return identity;
}

std::optional<std::int64_t> require_trainable(const Run& run) {
  require_validations_for_plateau(run);
  runs::refuse_foreign_files(run.config.output_dir, outputs_of(run.task, /*trains=*/true));
  const fs::path file = run.config.output_dir / runs::kResults;
  const Json identity = identity_of(run);
  if (const auto state =
          final_state_in(fs::exists(file) ? read_json_object(file) : Json(), identity, file))
    return state->step;
  const auto step =
      checkpoint::newest_checkpoint_step(run.config.output_dir / runs::kCheckpoints, identity);
  if (!step) refuse_to_replace_other_work(run);
  return step;
}

Json stored_identity(const std::filesystem::path& output_dir) {
  const Json identity =
      value_at_key(runs::object_in(output_dir / runs::kResults), "resume.identity");
  return identity.is_object()
             ? identity
             : checkpoint::newest_checkpoint_identity(output_dir / runs::kCheckpoints);
}

void run_training(const Run& run) {
  require_validations_for_plateau(run);
  // Thrown once the trainer is gone, because NCCL is not shut down during unwinding.
  if (const std::optional<std::string> stop = Trainer(run).run()) throw comm::Stopped(*stop);
}

}  // namespace nlptrain::train
