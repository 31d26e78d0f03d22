#include "nlptrain/tools/sweep/summary.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "nlptrain/metrics/spread.h"

namespace nlptrain::sweep {
namespace {

using enum Trial::State;

// WNLI is left out of published averages.
constexpr std::array kUsualGlueTasks{"CoLA", "SST-2", "MRPC", "STS-B",
                                     "QQP",  "MNLI",  "QNLI", "RTE"};

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// A task counts with the mean of its official metrics, and MNLI with that of its two splits.
Json glue_score_of(const Trial& trial) {
  std::vector<double> scores;
  for (const char* split : {"valid", "valid_mismatched"}) {
    if (!trial.results.contains(split)) continue;
    const Json& own = trial.results[split];
    const char* usual = own.contains("combined_score") ? "combined_score" : "accuracy";
    const Json score =
        own.value(trial.glue_name == "CoLA" ? "matthews_correlation" : usual, Json());
    if (!score.is_number()) return {};
    scores.push_back(score);
  }
  return scores.empty() ? Json() : Json(mean_of(scores));
}

// {split: {metric: statistics}}. Tallies, and baselines such as a teacher's, are left out.
Json scores_of(const std::vector<const Trial*>& finished) {
  Json scores = Json::object();
  for (const Trial* trial : finished) {
    Json results = trial->results;
    if (const Json glue = trial->glue_name.empty() ? Json() : glue_score_of(*trial);
        !glue.is_null())
      results["valid"][kGlueScore] = glue;
    const Json splits = results.value("data", Json::object());
    for (const auto& split : splits.items()) {
      const Json own = results.value(split.key(), Json::object());
      for (const auto& [metric, value] : own.items()) {
        if (value.is_number_float()) scores[split.key()][metric].push_back(value);
      }
    }
  }
  for (Json& split : scores) {
    for (const auto& entry : split.items())
      entry.value() =
          metrics::spread_of(entry.value(), finished.front()->prefers_lower(entry.key()));
  }
  return scores;
}

Json groups_of(const Trials& trials) {
  Json groups = Json::array();
  for (const std::string& task : tasks_of(trials)) {
    std::map<std::string, std::vector<const Trial*>> finished;
    for (const Trial* trial : ranking(trials, task))
      finished[to_line(trial->setting)].push_back(trial);
    std::map<std::string, std::size_t> places;
    for (const Trial& trial : trials) {
      if (trial.task != task) continue;
      const auto [place, is_new] = places.emplace(to_line(trial.setting), groups.size());
      const std::vector<const Trial*>& own = finished[place->first];
      if (is_new) {
        groups.push_back(
            {{"task", task},
             {"setting", trial.setting},
             {"trials", 0},
             {"finished", own.size()},
             {"metric", own.empty() ? Json() : Json(own.front()->metric())},
             {"direction",
              !own.empty() && own.front()->prefers_lower(own.front()->metric()) ? "min" : "max"},
             {"best_trial", own.empty() ? Json() : Json(own.front()->name)},
             {"scores", scores_of(own)}});
      }
      Json& count = groups[place->second]["trials"];
      count = count.get<int>() + 1;
    }
  }
  return groups;
}

// `by_task` has each task's statistics of its GLUE score.
Json glue_average(const Json& setting, const Json& by_task) {
  Json average = {{"setting", setting}, {"tasks", Json::array()}, {"missing", Json::array()}};
  for (const auto& entry : by_task.items()) average["tasks"].push_back(entry.key());
  for (const char* task : kUsualGlueTasks) {
    if (!by_task.contains(task)) average["missing"].push_back(task);
  }
  for (const char* statistic : {"mean", "median", "best"}) {
    std::vector<double> values;
    for (const Json& statistics : by_task) values.push_back(statistics[statistic]);
    average[statistic] = mean_of(values);
  }
  return average;
}

Json glue_averages(const Json& groups) {
  Json by_setting = Json::object();
  Json leaders = Json::object();
  for (const Json& group : groups) {
    const Json score = group.value(Json::json_pointer("/scores/valid") / kGlueScore, Json());
    if (score.is_null()) continue;
    const std::string task = group["task"];
    by_setting[to_line(group["setting"])][task] = score;
    if (!leaders.contains(task) || score["mean"] > leaders[task]["mean"]) leaders[task] = score;
  }
  Json averages = Json::array();
  for (const auto& [setting, by_task] : by_setting.items()) {
    if (by_task.size() == leaders.size())
      averages.push_back(glue_average(Json::parse(setting), by_task));
  }
  if (by_setting.size() > 1) averages.push_back(glue_average(nullptr, leaders));
  return averages;
}

Json entry_of(const Trial& trial) {
  const std::optional<double> score = trial.state == kFinished ? trial.score() : std::nullopt;
  return {{"name", trial.name},
          {"task", trial.task},
          {"values", trial.values},
          {"status", trial.state == kFinished ? "finished" : "failed"},
          {"score", score ? Json(*score) : Json()},
          {"error", trial.error.empty() ? Json() : Json(trial.error)},
          {"host", trial.host.empty() ? Json() : Json(trial.host)},
          {"seconds", trial.seconds}};
}

}  // namespace

Json summarise(const Trials& trials) {
  const auto finished = std::ranges::count(trials, kFinished, &Trial::state);
  const Json groups = groups_of(trials);
  Json summary = {{"counts",
                   {{"trials", trials.size()},
                    {"finished", finished},
                    {"failed", std::ssize(trials) - finished}}},
                  {"groups", groups},
                  {"glue", glue_averages(groups)},
                  {"best", Json::object()},
                  {"trials", Json::array()}};
  for (const std::string& task : tasks_of(trials)) {
    const std::vector<const Trial*> ranked = ranking(trials, task);
    if (ranked.empty()) continue;
    const Trial& best = *ranked.front();
    summary["best"][task] = {
        {"trial", best.name}, {"metric", best.metric()}, {"score", entry_of(best)["score"]}};
  }
  for (const Trial& trial : trials) summary["trials"].push_back(entry_of(trial));
  return summary;
}

}  // namespace nlptrain::sweep
