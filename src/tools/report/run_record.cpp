#include "nlptrain/tools/report/run_record.h"

#include <algorithm>

#include <fstream>
#include "fields.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"

namespace nlptrain::report {
namespace {

constexpr std::size_t kMostPoints = 400;

Curve thinned(const Curve& curve) {
  const std::size_t stride = (curve.size() + kMostPoints - 1) / kMostPoints;
  Curve thin;
  for (std::size_t begin = 0; begin < curve.size(); begin += stride) {
    const std::size_t end = std::min(begin + stride, curve.size());
    double sum = 0;
    for (std::size_t i = begin; i < end; ++i) sum += curve[i].value;
    thin.push_back({curve[end - 1].step, sum / static_cast<double>(end - begin)});
  }
  return thin;
}

std::map<std::string, Curve> read_curves(const fs::path& file) {
  std::map<std::string, Curve> curves;
  if (!fs::exists(file)) return curves;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    // A live run may be in the middle of a line, and a crash may have damaged one.
    const Json record = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    const std::string event = plain(field(record, {"event"}));
    const Json& step = field(record, {"step"});
    if (!step.is_number()) continue;
    for (const auto& [name, value] : record.items()) {
      if (value.is_number_float())
        curves[fmt::format("{}/{}", event, name)].push_back({step, value});
    }
    const Json& tokens = field(record, {"tokens"});
    if (const Json& seconds = field(record, {"seconds"});
        tokens.is_number() && seconds.is_number() && seconds > 0)
      curves[event + "/throughput"].push_back({step, tokens.get<double>() / seconds.get<double>()});
  }
  for (auto& [name, curve] : curves) curve = thinned(curve);
  return curves;
}

bool holds_run(const fs::path& folder) {
  return fs::exists(folder / "config.json") &&
         (fs::exists(folder / "metrics.jsonl") || fs::exists(folder / "results.json"));
}

// The summary leaves out trials of an earlier launch with other settings.
std::vector<fs::path> trials_in(const fs::path& sweep) {
  std::vector<fs::path> folders;
  if (fs::exists(sweep / "summary.json")) {
    const Json summary = read_json_object(sweep / "summary.json");
    for (const Json& trial : field(summary, {"trials"}))
      folders.push_back(sweep / "trials" / plain(field(trial, {"name"})));
  } else if (fs::is_directory(sweep / "trials")) {
    folders.assign(fs::directory_iterator(sweep / "trials"), {});
    std::ranges::sort(folders);
  }
  std::erase_if(folders, std::not_fn(holds_run));
  return folders;
}

}  // namespace

std::string RunRecord::name() const {
  // Folders are often just called "run", but a trial's own name says all.
  const fs::path path = fs::weakly_canonical(fs::absolute(folder));
  const fs::path parent = path.parent_path().filename();
  return parent == "trials" ? path.filename() : parent / path.filename();
}

std::string RunRecord::metric() const {
  return plain(field(config, {"eval", "metric"}));
}

std::vector<std::string> RunRecord::scored_splits() const {
  std::vector<std::string> names;
  for (const auto& [name, description] : field(results, {"data"}).items()) {
    if (field(results, {name}).is_object()) names.push_back(name);
  }
  return names;
}

RunRecord read_run(const fs::path& folder, const Json& results) {
  const bool is_stored = results.is_null() && fs::exists(folder / "results.json");
  return {folder, read_json_object(folder / "config.json"),
          is_stored ? read_json_object(folder / "results.json") : results,
          read_curves(folder / "metrics.jsonl")};
}

std::vector<RunRecord> read_runs(const fs::path& folder) {
  std::vector<RunRecord> runs;
  for (const fs::path& one : holds_run(folder) ? std::vector{folder} : trials_in(folder))
    runs.push_back(read_run(one));
  if (runs.empty())
    throw InputError("{}: no run or sweep has begun there; name an output_dir", folder.string());
  return runs;
}

}  // namespace nlptrain::report
