#include "results.h"

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/log.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/report/console.h"

namespace nlptrain::train {

Json finish_run(const Run& run, const RunFolder& folder, const Json& fields,
                const std::optional<Evaluation>& validation) {
  Json results = {{"status", "finished"}};
  results.update(fields);
  Json descriptions = Json::object();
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
  }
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
