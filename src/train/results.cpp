#include "results.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/log.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/report/console.h"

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
      if (report::is_score(name, score)) intervals[name].push_back(score);
    }
  }
  return intervals;
}

// What says how far the scores can be trusted, and how good they are. Collective.
void add_context(const Run& run, const std::string& name, const Evaluation& evaluation,
                 Json& results) {
  const Split& split = *run.task.split(name);
  const Json found = comm::json_from_root(run.ranks, [&] {
    return Json::array({split.makes_predictions() ? split.intervals(evaluation.predictions)
                                                  : intervals_from_losses(split, evaluation),
                        split.baseline()});
  });
  if (!found[0].empty()) results["intervals"][name] = found[0];
  if (!found[1].is_null()) results["baselines"][name] = found[1];
}

}  // namespace

Json finish_run(const Run& run, const RunFolder& folder, const Json& fields,
                const std::optional<Evaluation>& validation) {
  Json results = {{"status", "finished"}};
  results.update(fields);
  Json descriptions = Json::object();
  Json context = Json::object();
  const ops::RoundedWeights rounded(run.task.parameters().values());
  for (const std::string& name : run.task.split_names()) {
    const Split* split = run.task.split(name);
    if (split == nullptr) continue;
    descriptions[name] = split->description();
    if (name == "train") continue;
    const Evaluation evaluation =
        name == "valid" && validation
            ? *validation
            : evaluate(run.ranks, *split,
                       {data::first_indices(split->size()), run.config.eval.batch_size});
    log::info("final {}: {}", name, report::describe_scores(evaluation.scores));
    log_samples(*split, evaluation, run.config.eval.samples);
    if (split->makes_predictions()) folder.write_predictions(name, *split, evaluation);
    results[name] = evaluation.scores;
    add_context(run, name, evaluation, context);
  }
  results.update(context);
  results["data"] = descriptions;
  results.update(run.records.environment);
  folder.write_results(results);
  log::info("finished; the results are in {}", folder.path().string());
  return results;
}

fs::path evaluation_subfolder(const fs::path& output_dir) {
  return holds_training_run(output_dir) || fs::exists(output_dir / "model") ? "eval" : "";
}

Json run_evaluation(const Run& run) {
  const fs::path& wanted = run.config.output_dir;
  const RunFolder folder(run.ranks, comm::from_root(run.ranks, [&] {
                           const fs::path inner = evaluation_subfolder(wanted);
                           return inner.empty() ? wanted : wanted / inner;
                         }));
  folder.begin(run.records.config);
  return finish_run(run, folder, Json::object(), std::nullopt);
}

}  // namespace nlptrain::train
