#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/train/checkpoints.h"
#include "nlptrain/train/progress.h"
#include "nlptrain/train/run.h"
#include "results.h"
#include "validator.h"

namespace nlptrain::train {
namespace {

Json identity_of(const Run& run) {
  Json identity = run.records.identity;
  identity["model"] = run.task.model_fingerprint();
  for (const std::string name : {"train", "valid"}) {
    const Split* split = run.task.split(name);
    identity["data." + name] = split != nullptr ? split->description().at("fingerprint") : Json();
  }
  return identity;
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
        folder_(run.ranks, config_.output_dir),
        stepper_(run.ranks, run.task, config_, run.ranks_on_node),
        checkpoints_(folder_.checkpoints(), identity_, run.ranks, run.task.parameters(),
                     stepper_.optimizer()),
        validator_(run, folder_, stepper_.first_batches(config_.eval.train_batches)) {}

  void run() {
    const Json earlier = folder_.read_results();
    if (is_finished(earlier)) {
      log::info("{} is already finished; to go on, raise train.max_steps or train.epochs",
                folder_.path().string());
      return;
    }
    const std::optional<RunState> restored = checkpoints_.restore();
    if (!restored) refuse_to_replace_other_work(earlier);
    state_ = restored.value_or(RunState());

    folder_.begin(run_.records.config);
    folder_.open_metrics(restored ? state_.step + 1 : 0);
    log_plan();
    if (!restored && config_.eval.at_start) validator_.validate(state_);
    take_steps();
    finish();
  }

 private:
  [[nodiscard]] bool is_over(const RunState& state) const {
    return state.is_over(stepper_.last_step(), config_.eval.patience);
  }

  [[nodiscard]] bool is_finished(const Json& results) const {
    if (!results.contains("resume")) return false;
    require_same_identity(results["resume"].at("identity"), identity_, folder_.results());
    return is_over(RunState::from_json(results["resume"].at("state")));
  }

  void refuse_to_replace_other_work(const Json& earlier) const {
    comm::on_root(run_.ranks, [&] {
      if (earlier.contains("resume") ||
          (fs::exists(folder_.model()) && !holds_training_run(folder_.path()))) {
        throw InputError(
            "output_dir: {} has a model but no checkpoint to go on from; choose another folder",
            folder_.path().string());
      }
    });
  }

  void log_plan() const {
    log::info(
        "training {:.1f}M parameters for {} steps of {} examples, {} steps an epoch; at most {} "
        "tokens per pass",
        static_cast<double>(run_.task.parameters().values().numel()) / 1e6, stepper_.last_step(),
        config_.train.batch_size, stepper_.steps_per_epoch(), stepper_.micro_batch_tokens());
    const std::int64_t warmup = config_.train.groups.front().schedule.warmup_steps;
    if (warmup > stepper_.last_step())
      log::warn("the run ends before its warm-up of {} steps does", warmup);
  }

  // A checkpoint comes after all else that its step does, so a resumed run starts at the next step.
  void take_steps() {
    Progress progress(folder_, config_.train, stepper_);
    const std::int64_t validate_every =
        config_.eval.every > 0 ? config_.eval.every : stepper_.steps_per_epoch();
    while (!is_over(state_)) {
      const std::int64_t step = state_.step + 1;
      const bool validates = step == stepper_.last_step() || is_due(step, validate_every);
      const bool saves = is_due(step, config_.train.save_every);
      const Stopwatch watch;
      const StepReport report = stepper_.step(state_, /*next_follows=*/!validates && !saves);
      progress.add(step, report, watch.seconds());
      if (report.skipped) note_skipped_step(report);

      if (validates) validator_.validate(state_);
      // Saving amid skipped steps would prune the checkpoints from before the trouble began.
      if (is_over(state_) || (saves && state_.skipped_in_a_row == 0)) {
        // Totals are not saved, because their seconds would make equal states differ.
        progress.flush();
        folder_.sync_metrics();
        checkpoints_.save(state_, config_.train.keep_checkpoints);
        log::info("saved the checkpoint of step {}", state_.step);
      }
    }
  }

  void note_skipped_step(const StepReport& report) const {
    if (report.overflowed) {
      log::info("step {} is skipped: a gradient overflowed, so the loss scale is now {}",
                state_.step, report.loss_scale);
      return;
    }
    log::warn("step {} is skipped: its loss or gradient is not finite", state_.step);
    if (state_.skipped_in_a_row < config_.train.max_skipped_steps) return;
    throw Error(
        "the loss or gradient was not finite for {} steps in a row; try a lower learning rate, in "
        "a new output_dir",
        state_.skipped_in_a_row);
  }

  void finish() {
    if (state_.is_out_of_patience(config_.eval.patience)) {
      log::info("stopping early: {} validations without a better {}",
                state_.validations_without_gain, config_.eval.metric);
    }
    // The model says which step it is from, since it may be newer than the checkpoint resumed from.
    const std::optional<std::int64_t> exported =
        state_.best_score ? folder_.exported_step() : std::nullopt;
    if (exported) {
      folder_.load_exported_model(run_.task.parameters());
    } else {
      if (state_.best_score)
        log::warn("{} is gone; the last model takes the place of the best",
                  folder_.model().string());
      folder_.export_model(run_.task, run_.records.model_settings, state_.step);
    }
    const std::int64_t best_step = exported.value_or(state_.step);
    const Json fields = {{"step", state_.step},
                         {"best_step", best_step},
                         {"resume", {{"state", state_.to_json()}, {"identity", identity_}}}};
    finish_run(run_, folder_, fields, validator_.whole_validation_of(best_step));
  }

  const Run& run_;
  const RunConfig& config_;
  Json identity_;
  RunFolder folder_;
  Stepper stepper_;
  Checkpoints checkpoints_;
  Validator validator_;
  RunState state_;
};

}  // namespace

void run_training(const Run& run) {
  Trainer(run).run();
}

}  // namespace nlptrain::train
