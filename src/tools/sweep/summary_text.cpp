// A summary as CSV and as a table.

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "nlptrain/core/strings.h"
#include "nlptrain/records/csv_writer.h"
#include "nlptrain/tools/sweep/summary.h"

namespace nlptrain::sweep {
namespace {

using Row = std::vector<std::string>;
using Format = std::string (*)(const Json& number);
using Filter = bool (*)(const Json& group, const std::string& split, const std::string& metric);

constexpr std::size_t kTextColumns = 4;

std::vector<Row> rows_of(const Json& summary, Format format, Filter is_shown) {
  std::vector<Row> rows{
      {"task", "setting", "split", "metric", "count", "mean", "std", "median", "best"}};
  const auto add = [&](Row row, const Json& statistics) {
    for (std::size_t column = kTextColumns; column < rows.front().size(); ++column) {
      const Json value = statistics.value(rows.front()[column], Json());
      row.push_back(value.is_null() ? "" : format(value));
    }
    rows.push_back(std::move(row));
  };
  for (const Json& group : summary["groups"]) {
    const std::string setting = describe_values(group["setting"]);
    const std::size_t before = rows.size();
    for (const auto& [split, metrics] : group["scores"].items()) {
      for (const auto& [metric, statistics] : metrics.items()) {
        if (is_shown(group, split, metric))
          add({group["task"], setting, split, metric}, statistics);
      }
    }
    if (rows.size() == before)
      add({group["task"], setting, "", ""}, {{"count", group["finished"]}});
  }
  for (const Json& average : summary["glue"]) {
    const Json& setting = average["setting"];
    add({"GLUE average", setting.is_null() ? "each task's best" : describe_values(setting), "valid",
         kGlueScore},
        average);
  }
  return rows;
}

bool is_headline(const Json& group, const std::string& split, const std::string& metric) {
  if (metric != kGlueScore) return group["metric"] == metric;
  const Json& scores = group["scores"][split];
  return scores[metric] != scores.value(group["metric"].get<std::string>(), Json());
}

// Within each task, the best mean validation score comes first.
Json with_sorted_groups(Json summary) {
  const auto merit = [&](const Json& group) {
    const Json& metric = group["metric"];
    const Json mean =
        metric.is_string()
            ? value_at_key(group, fmt::format("scores.valid.{}.mean", metric.get<std::string>()))
            : Json();
    if (!mean.is_number()) return std::numeric_limits<double>::lowest();
    return group["direction"] == "min" ? -mean.get<double>() : mean.get<double>();
  };
  auto& groups = summary["groups"].get_ref<Json::array_t&>();
  for (auto first = groups.begin(); first != groups.end();) {
    const auto end = std::find_if(
        first, groups.end(), [&](const Json& group) { return group["task"] != (*first)["task"]; });
    std::ranges::stable_sort(first, end, std::greater(), merit);
    first = end;
  }
  return summary;
}

}  // namespace

std::string summary_csv(const Json& summary) {
  std::string text;
  for (const Row& row :
       rows_of(summary, to_line,
               [](const Json&, const std::string&, const std::string&) { return true; })) {
    text += records::csv_row({row.begin(), row.end()});
  }
  return text;
}

std::string summary_table(const Json& summary) {
  const std::vector<Row> rows = rows_of(
      with_sorted_groups(summary),
      [](const Json& number) {
        return number.is_number_float() ? fmt::format("{:.4f}", number.get<double>())
                                        : to_line(number);
      },
      is_headline);
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    if (std::all_of(rows.begin() + 1, rows.end(),
                    [&](const Row& row) { return row[column].empty(); }))
      continue;
    std::size_t width = 0;
    for (const Row& row : rows) width = std::max(width, row[column].size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      lines[i] += column < kTextColumns ? fmt::format("{:<{}}  ", rows[i][column], width)
                                        : fmt::format("{:>{}}  ", rows[i][column], width);
    }
  }
  std::string text;
  for (const std::string& line : lines) text.append(trim(line)).append("\n");
  if (!summary["glue"].empty() && !summary["glue"].back()["missing"].empty()) {
    text += fmt::format("The GLUE average is without {}.\n",
                        join(summary["glue"].back()["missing"].get<Row>(), ", "));
  }
  for (const auto& [task, best] : summary["best"].items()) {
    if (best["score"].is_number())
      text += fmt::format("The best trial of {} is {}, with {} {:.4f}.\n", task,
                          best["trial"].get<std::string>(), best["metric"].get<std::string>(),
                          best["score"].get<double>());
  }
  return text;
}

}  // namespace nlptrain::sweep
