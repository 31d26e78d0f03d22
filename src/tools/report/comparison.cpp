#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "chart.h"
#include "fields.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/direction.h"
#include "nlptrain/metrics/spread.h"
#include "sections.h"

namespace nlptrain::report {
namespace {

constexpr std::size_t kMostCurves = 100;

using Runs = std::vector<const RunRecord*>;
using Groups = std::vector<std::pair<std::string, Runs>>;

// In the order in which the names first come.
Groups group_by(const Runs& runs, const std::function<std::string(const RunRecord&)>& name_of) {
  Groups groups;
  std::map<std::string, std::size_t> places;
  for (const RunRecord* run : runs) {
    const auto [place, is_new] = places.emplace(name_of(*run), groups.size());
    if (is_new) groups.emplace_back(place->first, Runs());
    groups[place->second].second.push_back(run);
  }
  return groups;
}

// Runs of one task have scores that can be compared.
std::string task_of(const RunRecord& run) {
  const Json& glue = field(run.config, {"data", "name"});
  const std::string task = plain(glue.is_null() ? field(run.config, {"task"}) : glue);
  return run.metric().empty() ? task : fmt::format("{}, by {}", task, run.metric());
}

// Each key's value where all the runs agree on it, and the keys on which they do not.
struct Agreement {
  Json shared = Json::object();
  std::set<std::string> differing;
};

Agreement agreement_of(const Runs& runs) {
  Agreement found{.shared = flattened(runs.front()->config)};
  for (const RunRecord* run : runs) {
    const Json own = flattened(run->config);
    for (const Json* side : std::initializer_list<const Json*>{&own, &found.shared}) {
      for (const auto& [key, value] : side->items()) {
        if (field(own, {key}) != field(found.shared, {key})) found.differing.insert(key);
      }
    }
  }
  for (const std::string& key : found.differing) found.shared.erase(key);
  // These make no other setting.
  for (const char* key : {"seed", "output_dir", "cache_dir", "copy_to", "threads"})
    found.differing.erase(key);
  return found;
}

std::string setting_of(const std::set<std::string>& keys, const RunRecord& run) {
  const Json own = flattened(run.config);
  std::vector<std::string> parts;
  parts.reserve(keys.size());
  for (const std::string& key : keys) {
    const Json& value = field(own, {key});
    parts.push_back(fmt::format("{}={}", key, value.is_null() ? "null" : plain(value)));
  }
  return parts.empty() ? "all runs" : join(parts, ", ");
}

std::vector<double> scores_of(const Runs& runs, const std::string& split) {
  std::vector<double> scores;
  for (const RunRecord* run : runs) {
    if (const Json& score = field(run->results, {split, run->metric()}); score.is_number())
      scores.push_back(score);
  }
  return scores;
}

bool prefers_lower(const RunRecord& run) {
  const std::string direction = plain(field(run.config, {"eval", "direction"}));
  return direction == "min" || (direction != "max" && metrics::is_lower_better(run.metric()));
}

// Of the mean validation score, so that higher is better. It is lowest where there is none.
double merit_of(const Runs& runs) {
  const std::vector<double> scores = scores_of(runs, "valid");
  if (scores.empty()) return std::numeric_limits<double>::lowest();
  const double mean =
      std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
  return prefers_lower(*runs.front()) ? -mean : mean;
}

Markup name_winner(const Groups& settings) {
  const auto& [name, members] = settings.front();
  if (settings.size() == 1 || scores_of(members, "valid").empty()) return {};
  return tag("p",
             fmt::format("The best setting, by mean validation {}: ", members.front()->metric()) +
                 tag("b", name));
}

Markup spread_table(const Runs& runs, const Groups& settings, const std::string& split) {
  const std::vector<double> all = scores_of(runs, split);
  if (all.empty()) return {};
  const auto [lowest, highest] = std::ranges::minmax(all);
  std::vector<Cells> rows;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    const auto& [name, members] = settings[i];
    const std::vector<double> scores = scores_of(members, split);
    if (scores.empty()) continue;
    Cells& row = rows.emplace_back(Cells{legend_entry(name, i)});
    for (const Json& value : metrics::spread_of(scores, prefers_lower(*runs.front())))
      row.emplace_back(figure(value));
    row.emplace_back(
        figure(field(members.front()->results, {"baselines", split, members.front()->metric()})));
    row.push_back(dot_strip(scores, lowest, highest, i));
  }
  return tag("h3", split + ": spread over seeds") +
         table({"Setting", "Runs", "Mean", "Std", "Median", "Best", "Baseline",
                fmt::format("{} to {}", figure(lowest), figure(highest))},
               rows);
}

Markup overlaid_curves(const Groups& settings, const std::string& metric) {
  std::vector<std::pair<std::string, std::string>> wanted{{"Training loss", "train/loss"},
                                                          {"Validation loss", "valid/loss"}};
  if (metric != "loss") wanted.emplace_back("Validation " + metric, "valid/" + metric);
  wanted.insert(wanted.end(),
                {{"Learning rate", "train/lr"}, {"Tokens a second", "train/throughput"}});
  Markup charts;
  for (const auto& [title, name] : wanted) {
    std::vector<Line> lines;
    for (std::size_t i = 0; i < settings.size(); ++i) {
      for (const RunRecord* run : settings[i].second) {
        if (lines.size() < kMostCurves) lines.push_back({run->name(), i, curve_of(*run, name)});
      }
    }
    charts += line_chart(title, lines, /*with_legend=*/false);
  }
  if (charts.empty()) return charts;
  Markup legend;
  for (std::size_t i = 0; i < std::min(settings.size(), kMostCurves); ++i)
    legend += legend_entry(settings[i].first, i);
  return tag("h3", "Curves") + tag("div", legend, "legend") + tag("div", charts, "charts");
}

Markup run_table(const Groups& settings) {
  std::vector<Cells> rows;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    for (const RunRecord* run : settings[i].second) {
      Cells& row =
          rows.emplace_back(Cells{legend_entry(run->name(), i), plain(field(run->config, {"seed"})),
                                  describe_status(*run)});
      for (const char* split : {"valid", "test"}) {
        row.emplace_back(figure(field(run->results, {split, run->metric()})));
        row.emplace_back(describe_interval(*run, split, run->metric()));
      }
    }
  }
  return tag("h3", "Runs") +
         table({"Run", "Seed", "Status", "valid", "95% interval", "test", "95% interval"}, rows);
}

Markup compare_within_task(const Runs& runs) {
  const Agreement agreement = agreement_of(runs);
  Groups settings = group_by(runs, std::bind_front(setting_of, std::cref(agreement.differing)));
  std::ranges::stable_sort(settings, std::greater(),
                           [](const auto& one) { return merit_of(one.second); });
  Markup content = name_winner(settings) + spread_table(runs, settings, "valid") +
                   spread_table(runs, settings, "test") +
                   overlaid_curves(settings, runs.front()->metric());
  if (runs.size() > kMostCurves)
    content += tag("p", fmt::format("The curves are of the first {} runs.", kMostCurves), "note");
  return content + run_table(settings) +
         tag("details", tag("summary", "Shared settings") + table_of_keys(agreement.shared));
}

}  // namespace

Markup compare_runs(const std::vector<RunRecord>& runs) {
  Runs all;
  for (const RunRecord& run : runs) all.push_back(&run);
  Markup content;
  for (const auto& [task, members] : group_by(all, task_of))
    content += section(task, compare_within_task(members));
  return content;
}

}  // namespace nlptrain::report
