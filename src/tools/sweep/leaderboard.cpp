#include <algorithm>
#include <array>
#include <map>

#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/archive.h"
#include "nlptrain/tools/sweep/summary.h"

namespace nlptrain::sweep {
namespace {

struct Entry {
  const char* name;
  const char* task = name;
  const char* split = "test";
};

constexpr std::array<Entry, 11> kEntries{{{"CoLA"},
                                          {"SST-2"},
                                          {"MRPC"},
                                          {"STS-B"},
                                          {"QQP"},
                                          {"MNLI-m", "MNLI"},
                                          {"MNLI-mm", "MNLI", "test_mismatched"},
                                          {"QNLI"},
                                          {"RTE"},
                                          {"WNLI"},
                                          {"AX", "MNLI", "ax"}}};

// Empty if no trial of the task has finished with such predictions.
fs::path predictions_for(const Entry& entry, const Trials& trials, const Folder& folder) {
  const auto first = std::ranges::find(trials, entry.task, &Trial::glue_name);
  if (first == trials.end()) return {};
  const std::vector<const Trial*> ranked = ranking(trials, first->task);
  if (ranked.empty()) return {};
  const fs::path file =
      folder.of(*ranked.front()) / "predictions" / fmt::format("{}.tsv", entry.split);
  return fs::exists(file) ? file : fs::path();
}

}  // namespace

Json write_leaderboard(const Trials& trials, const Folder& folder) {
  if (std::ranges::all_of(trials, &std::string::empty, &Trial::glue_name)) return {};
  std::map<std::string, fs::path> members;
  std::vector<std::string> missing;
  for (const Entry& entry : kEntries) {
    if (fs::path file = predictions_for(entry, trials, folder); file.empty()) {
      missing.emplace_back(entry.name);
    } else {
      members[fmt::format("{}.tsv", entry.name)] = std::move(file);
    }
  }
  if (members.empty()) {
    log::warn("there is no {}, because no trial predicted a test split", kLeaderboardZip);
    return {{"file", nullptr}, {"missing", missing}};
  }
  io::write_zip(folder.path() / kLeaderboardZip, members);
  if (!missing.empty())
    log::warn("{} lacks {}, which the leaderboard demands", kLeaderboardZip, join(missing, ", "));
  return {{"file", kLeaderboardZip}, {"missing", missing}};
}

}  // namespace nlptrain::sweep
