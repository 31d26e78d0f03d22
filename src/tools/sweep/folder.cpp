#include "nlptrain/tools/sweep/folder.h"

#include <algorithm>
#include <map>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/runs/own_files.h"
#include "nlptrain/tools/report/report.h"
#include "nlptrain/weights/model_files.h"
#include "nlptrain/weights/sharded_files.h"

namespace nlptrain::sweep {
namespace {

std::string hash_in(const std::string& name) {
  return std::string(split(name, "_").back());
}

// A note only informs, so a damaged one is as good as none.
template <class Value>
Value noted(const fs::path& folder, const char* key) {
  if (!fs::is_regular_file(folder / kTrialNote)) return {};
  try {
    return Json::parse(read_file(folder / kTrialNote)).value(key, Value());
  } catch (const Json::exception&) {
    return {};
  }
}

// By way of a hidden name, so that what a kill leaves is not taken for the whole.
void discard(const fs::path& folder) {
  if (!fs::exists(folder)) return;
  const io::Staged doomed(folder.string() + ".old");
  fs::rename(folder, doomed.path());
}

std::vector<fs::path> entries_in(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), fs::directory_iterator()};
}

bool is_trial(const fs::path& folder) {
  return !noted<std::string>(folder, "name").empty() || runs::holds_any_run(folder);
}

bool is_promoted(const fs::path& place) {
  return !noted<std::string>(place, "name").empty() &&
         runs::object_in(place / weights::kModelResultsFile).contains("resume");
}

void remove_zip_of(const fs::path& place) {
  if (const fs::path zip = place.string() + ".zip"; runs::is_own_model_zip(zip)) fs::remove(zip);
}

void demote(const fs::path& place) {
  remove_zip_of(place);
  discard(place);
}

}  // namespace

fs::path trial_folder(const fs::path& sweep, const std::string& name) {
  return sweep / "trials" / name;
}

Folder::Folder(fs::path path) : path_(std::move(path)) {
  blaming("output_dir", [&] { io::make_folder(path_); });
  lock_ = io::FileLock::try_folder(path_);
  if (!lock_) throw InputError("output_dir: another job is using {}", path_.string());
  blaming("output_dir", [&] { io::require_writable(path_); });
}

void Folder::refuse_foreign_files(const Trials& trials, bool zips) const {
  const Json summary = runs::object_in(path_ / kSummaryJson);
  const bool has_trials = std::ranges::any_of(entries_in(path_ / "trials"), is_trial);
  const bool has_summary = summary.contains("format_version") && summary.contains("groups");
  runs::refuse_foreign(path_ / kSummaryJson, has_summary);
  runs::refuse_foreign(path_ / kSummaryCsv,
                       runs::begins_with(path_ / kSummaryCsv, "task,setting,split,metric,count,"));
  runs::refuse_foreign(path_ / report::kReportFile,
                       has_trials && runs::is_own_report(path_ / report::kReportFile));
  runs::refuse_foreign(
      path_ / kLeaderboardZip,
      has_summary ? !value_at_key(summary, "leaderboard.file").is_null() : has_trials);
  runs::refuse_foreign(path_ / "best", has_trials || fs::is_directory(path_ / "best"));
  for (const std::string& task : tasks_of(trials)) {
    const fs::path zip = best(task).string() + ".zip";
    runs::refuse_foreign(best(task), is_promoted(best(task)));
    if (zips) runs::refuse_foreign(zip, runs::is_own_model_zip(zip));
  }
}

void Folder::clear() const {
  for (const fs::path& place : entries_in(path_ / "best")) {
    if (is_promoted(place)) demote(place);
  }
  for (const fs::path& trial : entries_in(path_ / "trials")) {
    if (!is_trial(trial)) continue;
    runs::remove_training_run(trial);
    fs::remove(trial / kTrialNote);
  }
}

void Folder::recall(Trials& trials) const {
  std::map<std::string, std::string> names;
  for (const fs::path& folder : entries_in(path_ / "trials"))
    names[hash_in(folder.filename())] = folder.filename();
  for (Trial& trial : trials) {
    const auto found = names.find(hash_in(trial.name));
    if (found == names.end()) continue;
    trial.name = found->second;
    trial.host = noted<std::string>(of(trial), "host");
    trial.seconds = noted<double>(of(trial), "seconds");
    if (fs::exists(of(trial) / "results.json")) {
      trial.results = read_json_object(of(trial) / "results.json");
      if (trial.results.contains("resume")) trial.state = Trial::State::kFinished;
    } else {
      trial.error = noted<std::string>(of(trial), "error");
    }
  }
}

void Folder::begin() const {
  io::make_folder(path_ / "trials");
  for (const char* name : {kSummaryJson, kSummaryCsv, kLeaderboardZip, report::kReportFile})
    fs::remove(path_ / name);
  for (const fs::path& folder : {path_, path_ / "best"}) io::remove_staged_leftovers(folder);
  log::copy_to_file(path_ / kLog);
}

void Folder::note(const Trial& trial) const {
  Json note = {{"name", trial.name},
               {"values", trial.values},
               {"host", trial.host},
               {"seconds", trial.seconds}};
  if (!trial.error.empty()) note["error"] = trial.error;
  io::make_folder(of(trial));
  io::write_file_atomically(of(trial) / kTrialNote, to_document(note));
}

// The trial keeps its model, so whenever this is cut short it can be done again.
void Folder::promote(const Trial& trial) const {
  const fs::path place = best(trial.task);
  const fs::path results = place / weights::kModelResultsFile;
  if (noted<std::string>(place, "name") == trial.name && fs::exists(results) &&
      read_file(results) == read_file(of(trial) / "results.json"))
    return;
  io::make_folder(place.parent_path());
  io::Staged staged(place);
  for (const std::string& name : io::files_below(of(trial) / "model"))
    io::link_or_copy(of(trial) / "model" / name, staged.path() / name);
  write_file(staged.path() / weights::kModelResultsFile, to_document(trial.results));
  fs::copy_file(of(trial) / "config.json", staged.path() / weights::kModelTrainingFile);
  write_file(staged.path() / kTrialNote,
             to_document({{"name", trial.name}, {"values", trial.values}}));
  remove_zip_of(place);
  const io::Staged earlier(place.string() + ".old");
  if (fs::exists(place)) fs::rename(place, earlier.path());
  staged.publish();
}

std::optional<Trial> Folder::holder_of_best(Trial like) const {
  const fs::path place = best(like.task);
  if (!is_promoted(place) || !fs::exists(weights::first_safetensors(place))) return std::nullopt;
  like.name = noted<std::string>(place, "name");
  like.results = read_json_object(place / weights::kModelResultsFile);
  return like;
}

std::optional<Trial> Folder::settle_best(const Trials& trials, const std::string& task,
                                         Keep keep) const {
  const std::vector<const Trial*> finished = ranking(trials, task);
  if (finished.empty()) return std::nullopt;
  const auto winner = std::ranges::find_if(
      finished, [&](const Trial* trial) { return runs::has_model(of(*trial)); });
  std::optional<Trial> kept = holder_of_best(*finished.front());
  const bool is_rival = kept && kept->is_comparable_with(*finished.front());
  if (!is_rival && winner == finished.end()) return std::nullopt;
  if (winner != finished.end() && !(is_rival && kept->beats(**winner))) {
    // It lost to nothing, and this is its only copy.
    if (kept && !is_rival && !runs::has_model(of(*kept)))
      fs::rename(best(task), fmt::format("{}-{}", best(task).string(), hash_in(kept->name)));
    promote(**winner);
    kept = **winner;
  }
  if (keep == Keep::kAll || !kept) return kept;
  for (const Trial* trial : finished) {
    io::remove_staged_leftovers(of(*trial));
    discard(of(*trial) / runs::kCheckpoints);
    if (trial->name != kept->name) discard(of(*trial) / runs::kModel);
  }
  return kept;
}

}  // namespace nlptrain::sweep
