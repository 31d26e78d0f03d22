#include "validator.h"

#include <cmath>

#include "nlptrain/core/log.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/telemetry/console.h"

namespace nlptrain::train {
namespace {

void count_miss(const TrainConfig& config, checkpoint::RunState& state) {
  ++state.validations_without_gain;
  if (!config.cuts_rates_on_plateaus() ||
      state.validations_without_gain % config.plateau_patience != 0)
    return;
  ++state.rate_cuts;
  log::info("{} validations without a gain; the learning rate is multiplied by {}",
            state.validations_without_gain, config.plateau_factor);
}

}  // namespace

Evaluation Validator::score(const Split& split, const data::Indices& examples) const {
  const EvalConfig& config = run_.config.eval;
  return evaluate(run_.ranks, run_.task.parameters(), split,
                  {.examples = examples,
                   .batch_size = config.batch_size,
                   .with_predictions = !config.loss_only});
}

void Validator::record(const std::string& event, std::int64_t step, const Json& scores) {
  folder_.record(event, step, scores);
  log::info("{} at step {}: {}", event, step, telemetry::describe_scores(scores));
}

// All evaluating comes before any recording, so that a stop leaves no trace.
void Validator::validate(checkpoint::RunState& state) {
  const EvalConfig& config = run_.config.eval;
  const Split* split = run_.task.split("valid");
  const std::int64_t size = split != nullptr ? split->size() : 0;
  const std::int64_t count = config.max_examples > 0 ? std::min(config.max_examples, size) : size;
  Evaluation training;
  Evaluation evaluation;
  Evaluation samples;
  if (split != nullptr) evaluation = score(*split, data::first_indices(count));
  if (run_.task.calibrates()) run_.task.calibrate(evaluation.scores);
  if (!training_examples_.empty()) training = score(*run_.task.split("train"), training_examples_);
  if (split != nullptr && split->predictor() != nullptr && config.loss_only &&
      std::isfinite(evaluation.scores.value("loss", 0.0))) {
    samples = evaluate(
        run_.ranks, run_.task.parameters(), *split,
        {.examples = data::first_indices(std::min(config.samples, count)), .with_scores = false});
  }

  if (!training_examples_.empty()) record("train_eval", state.step, training.scores);
  if (split == nullptr) return;
  record("valid", state.step, evaluation.scores);
  log_samples(*split, config.loss_only ? samples : evaluation, config.samples);

  const double value = evaluation.scores.at(config.metric);
  const double loss = evaluation.scores.value("loss", 0.0);
  const bool is_finite = std::isfinite(value) && std::isfinite(loss);
  const bool is_gain =
      is_finite && (!state.best_score || config.is_better(value, *state.best_score));
  const bool wins_tie =
      is_finite && value == state.best_score && (!state.best_loss || loss < *state.best_loss);
  if (is_gain) {
    state.validations_without_gain = 0;
  } else {
    count_miss(run_.config.train, state);
  }
  if (!is_gain && !wins_tie) return;
  state.best_score = value;
  state.best_loss = loss;
  folder_.export_model(run_, state.step);
  log::info("the best {} so far; exported to {}", config.metric, folder_.model().string());
  if (config.loss_only || count < size) return;
  best_ = std::move(evaluation);
  best_step_ = state.step;
}

std::optional<Evaluation> Validator::whole_validation_of(std::int64_t step) const {
  return step == best_step_ ? best_ : std::nullopt;
}

}  // namespace nlptrain::train
