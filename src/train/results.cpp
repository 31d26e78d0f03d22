#include "results.h"

#include <ATen/core/grad_mode.h>

#include <cmath>
#include <utility>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/metrics/bootstrap.h"
#include "nlptrain/parallel/layer_gatherer.h"
#include "nlptrain/telemetry/console.h"

namespace nlptrain::train {
namespace {

// Whole batches are drawn, since no single example's loss is known.
Json intervals_from_losses(const Split& split, const Evaluation& evaluation) {
  const auto total_of = [&](const data::Indices& positions) {
    BatchLoss total;
    for (const std::int64_t position : positions) {
      total.sum += evaluation.batches[position].sum;
      total.labels += evaluation.batches[position].labels;
    }
    return total;
  };
  const std::int64_t batches = std::ssize(evaluation.batches);
  Json intervals = metrics::bootstrap_intervals(batches, [&](const data::Indices& positions) {
    const BatchLoss total = total_of(positions);
    return Json{{"loss", total.sum / static_cast<double>(total.labels)}};
  });
  if (intervals.empty()) return intervals;
  // The other scores rise with the loss, so they have their bounds where it does.
  const auto labels = static_cast<double>(total_of(data::first_indices(batches)).labels);
  for (const double bound : intervals["loss"].get<std::vector<double>>()) {
    const Json scores = split.score_loss(evaluation.examples, bound * labels);
    for (const auto& [name, score] : scores.items()) {
      if (telemetry::is_score(name, score)) intervals[name].push_back(score);
    }
  }
  return intervals;
}

// What says how far the scores can be trusted, and how good they are. Collective.
void add_context(const Run& run, const std::string& name, const Evaluation& evaluation,
                 Json& results) {
  const Split& split = *run.task.split(name);
  const Json found = comm::json_from_root(run.ranks, [&] {
    return Json::array({split.predictor() != nullptr
                            ? split.predictor()->intervals(evaluation.predictions)
                            : intervals_from_losses(split, evaluation),
                        split.survey().baseline()});
  });
  if (!found[0].empty()) results["intervals"][name] = found[0];
  if (!found[1].is_null()) results["baselines"][name] = found[1];
}

// They quote the data, so they stay out of the results, which travel with a model.
void write_samples(const Run& run, const RunFolder& folder, const Split& split,
                   const Evaluation& evaluation) {
  const std::int64_t count = std::min(run.config.eval.samples, split.size());
  if (!split.survey().has_samples() || count == 0) return;
  Json samples;
  parallel::run_model(run.task.parameters(), run.ranks, [&] {
    const at::NoGradGuard no_gradients;
    if (run.ranks.is_root()) samples = split.survey().samples(count, evaluation.predictions);
  });
  folder.write_samples(samples);
}

std::string first_not_finite(const Json& scores, const EvalConfig& config) {
  for (const auto& [score, value] : scores.items()) {
    // Text without spaces has so few words that a sound model's overflows.
    if (score == "word_perplexity" && config.metric != score) continue;
    if (value.is_number_float() && !std::isfinite(value.get<double>())) return score;
  }
  return "";
}

// Says which step's model a run exported, and whether it beats the baseline.
void log_verdict(const Json& results, const EvalConfig& config) {
  const std::string model = fmt::format("the exported model is from step {} of {}",
                                        to_line(results["best_step"]), to_line(results["step"]));
  for (const std::string name : {"valid", "test"}) {
    const Json baseline = value_at_key(results, "baselines." + name);
    if (baseline.is_null()) continue;
    // A baseline that gives no probabilities has no loss. Its first score follows its name.
    const bool is_own = baseline.contains(config.metric);
    const EvalConfig by{.metric = is_own ? config.metric : std::next(baseline.begin()).key(),
                        .direction = is_own ? config.direction : Direction::kAuto};
    const double ours = results[name][by.metric];
    const double theirs = baseline[by.metric];
    const bool beats = by.is_better(ours, theirs);
    log::write(beats ? log::Level::kInfo : log::Level::kWarning,
               fmt::format("{}, and {} the baseline ({}): {} {} {:.4f} against {:.4f}", model,
                           beats ? "beats" : "does not beat", baseline["name"].get<std::string>(),
                           name, by.metric, ours, theirs));
    return;
  }
  log::info("{}; with no data to score, it is not known whether it beats a baseline", model);
}

}  // namespace

bool are_finite(const Json& scores, const EvalConfig& config) {
  return first_not_finite(scores, config).empty();
}

void require_finite(const Json& scores, const std::string& name, const EvalConfig& config) {
  if (are_finite(scores, config)) return;
  throw Error(
      "the final {} {} is not finite, so there are no results. If training diverged, start afresh "
      "with a lower learning rate; in fp16, try another precision",
      name, first_not_finite(scores, config));
}

Json finish_run(const Run& run, const RunFolder* folder, const Json& fields,
                const std::optional<Evaluation>& validation) {
  Json results = {{"status", "finished"}};
  results.update(fields);
  Json descriptions = Json::object();
  Json context = Json::object();
  bool has_sampled = false;
  for (const std::string& name : run.task.split_names()) {
    const Split* split = run.task.split(name);
    if (split == nullptr) continue;
    descriptions[name] = split->description();
    if (name == "train") continue;
    const Evaluation evaluation =
        name == "valid" && validation
            ? *validation
            : evaluate(run.ranks, run.task.parameters(), *split,
                       {data::first_indices(split->size()), run.config.eval.batch_size});
    log::info("final {}: {}", name, telemetry::describe_scores(evaluation.scores));
    require_finite(evaluation.scores, name, run.config.eval);
    log_samples(*split, evaluation, run.config.eval.samples);
    if (folder != nullptr && split->predictor() != nullptr)
      folder->write_predictions(name, *split->predictor(), evaluation);
    if (folder != nullptr && !std::exchange(has_sampled, true))
      write_samples(run, *folder, *split, evaluation);
    results[name] = evaluation.scores;
    add_context(run, name, evaluation, context);
  }
  results.update(context);
  results["data"] = descriptions;
  results.update(run.records.environment);
  if (folder == nullptr) return results;
  folder->write_results(results, run.records.config);
  if (results.contains("best_step")) log_verdict(results, run.config.eval);
  log::info("finished; the results are in {}", folder->path().string());
  return results;
}

Json split_fingerprints(const Task& task) {
  Json fingerprints = Json::object();
  for (const std::string& name : task.split_names()) {
    if (const Split* split = task.split(name))
      fingerprints[name] = split->description().at("fingerprint");
  }
  return fingerprints;
}

bool are_of_splits(const Json& results, const Json& fingerprints) {
  const Json scored = results.value("data", Json::object());
  for (const auto& [name, fingerprint] : fingerprints.items()) {
    if (value_at_key(scored, name + ".fingerprint") != fingerprint) return false;
  }
  return scored.size() == fingerprints.size();
}

fs::path evaluation_subfolder(const fs::path& output_dir) {
  return runs::holds_training_run(output_dir) || fs::exists(output_dir / runs::kModel)
             ? runs::kEvaluation
             : "";
}

Json run_evaluation(const Run& run) {
  const fs::path& wanted = run.config.output_dir;
  const Json fields = {{"model", run.records.model}};
  log::info("scoring {}", run.records.model);
  if (wanted.empty()) return finish_run(run, nullptr, fields, std::nullopt);
  const RunFolder folder(run.ranks,
                         comm::from_root(run.ranks,
                                         [&] {
                                           const fs::path inner = evaluation_subfolder(wanted);
                                           return inner.empty() ? wanted : wanted / inner;
                                         }),
                         outputs_of(run.task, /*trains=*/false));
  folder.begin(run.records.config);
  return finish_run(run, &folder, fields, std::nullopt);
}

}  // namespace nlptrain::train
