#include <fmt/format.h>

#include "chart.h"
#include "fields.h"
#include "nlptrain/telemetry/console.h"
#include "sections.h"

namespace nlptrain::report {
namespace {

Markup headline_of(const RunRecord& run) {
  std::string text = plain(field(run.config, {"task"}));
  for (const Json& part :
       {field(run.config, {"data", "name"}), field(run.config, {"model", "pretrained"})}) {
    if (!part.is_null()) text += " · " + plain(part);
  }
  text += " · " + describe_status(run);
  if (const Json& best = field(run.results, {"best_step"}); !best.is_null())
    text += "; the model is from step " + plain(best);
  return tag("p", text);
}

Markup score_table(const RunRecord& run, const std::string& split) {
  const Json& scores = field(run.results, {split});
  const Json& baseline = field(run.results, {"baselines", split});
  const Json& teacher = field(scores, {"teacher"});
  Cells headings{"Metric", "Score", "95% interval"};
  if (!baseline.is_null()) headings.emplace_back("Baseline: " + plain(field(baseline, {"name"})));
  if (!teacher.is_null()) headings.emplace_back("Teacher");
  std::vector<Cells> rows;
  for (const auto& [metric, score] : scores.items()) {
    if (!telemetry::is_score(metric, score) && !score.is_null()) continue;
    Cells& row =
        rows.emplace_back(Cells{metric, figure(score), describe_interval(run, split, metric)});
    if (metric == run.metric()) row = {tag("b", row[0]), tag("b", row[1]), row[2]};
    for (const Json& other : {baseline, teacher}) {
      if (!other.is_null()) row.emplace_back(figure(field(other, {metric})));
    }
  }
  return tag("h3", fmt::format("{}: {} examples", split, plain(field(scores, {"examples"})))) +
         (rows.empty() ? tag("p", "It has no references, so it is only predicted.")
                       : table(headings, rows));
}

Markup final_scores_of(const RunRecord& run) {
  Markup content;
  for (const std::string& split : run.scored_splits()) content += score_table(run, split);
  if (field(run.results, {"intervals"}).is_null()) return content;
  return content +
         tag("p",
             "An interval is from a bootstrap over the split's examples. It does not cover "
             "the spread between seeds.",
             "note");
}

Markup curves_of(const RunRecord& run) {
  const auto lines_of = [&](const std::string& name) {
    return std::vector<Line>{{"training", 0, curve_of(run, "train/" + name)},
                             {"validation", 1, curve_of(run, "valid/" + name)},
                             {"first training batches", 2, curve_of(run, "train_eval/" + name)}};
  };
  Markup charts = line_chart("Loss", lines_of("loss"), /*with_legend=*/true);
  for (const auto& [name, curve] : run.curves) {
    const std::string metric = name.substr(name.find('/') + 1);
    if (name.starts_with("valid/") && metric != "loss" && telemetry::is_score(metric, 0.0))
      charts += line_chart(metric, lines_of(metric), /*with_legend=*/true);
  }
  charts += line_chart(
      "Learning rate",
      {{"lr", 0, curve_of(run, "train/lr")}, {"decoder_lr", 3, curve_of(run, "train/decoder_lr")}},
      run.curves.contains("train/decoder_lr"));
  charts += line_chart("Tokens a second", lines_of("throughput"), /*with_legend=*/false);
  return charts.empty() ? charts : tag("div", charts, "charts");
}

Markup settings_of(const RunRecord& run) {
  const auto folded = [](const char* title, const Markup& content) {
    return content.empty() ? content : tag("details", tag("summary", title) + content);
  };
  const Json machine = {{"hardware", field(run.results, {"hardware"})},
                        {"versions", field(run.results, {"versions"})},
                        {"revisions", field(run.results, {"revisions"})}};
  return folded("Data", table_of_keys(field(run.results, {"data"}))) +
         folded("Hardware and versions", table_of_keys(machine)) +
         Markup::element("details", {{"open", ""}},
                         tag("summary", "Config") + table_of_keys(run.config));
}

}  // namespace

Curve curve_of(const RunRecord& run, const std::string& name) {
  const auto found = run.curves.find(name);
  return found == run.curves.end() ? Curve() : found->second;
}

std::string describe_status(const RunRecord& run) {
  if (run.results.is_null()) {
    const Curve losses = curve_of(run, "train/loss");
    return fmt::format("unfinished, at step {:.0f}", losses.empty() ? 0 : losses.back().step);
  }
  const Json& step = field(run.results, {"step"});
  return step.is_null() ? "evaluated" : "finished at step " + plain(step);
}

std::string describe_interval(const RunRecord& run, const std::string& split,
                              const std::string& metric) {
  const Json& bounds = field(run.results, {"intervals", split, metric});
  if (!bounds.is_array() || bounds.size() != 2) return "–";
  return fmt::format("{} to {}", figure(bounds[0]), figure(bounds[1]));
}

Markup describe_run(const RunRecord& run) {
  return headline_of(run) + section("Final scores", final_scores_of(run)) +
         section("Curves", curves_of(run)) + section("Predictions", describe_predictions(run)) +
         section("Settings", settings_of(run));
}

}  // namespace nlptrain::report
