#include "nlptrain/sweep/folder.h"

#include <algorithm>
#include <map>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/html/report.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/model_files.h"
#include "nlptrain/io/paths.h"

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

}  // namespace

fs::path trial_folder(const fs::path& sweep, const std::string& name) {
  return sweep / "trials" / name;
}

Folder::Folder(fs::path path) : path_(std::move(path)) {
  blaming("output_dir", [&] { io::make_folder(path_); });
  lock_ = io::FileLock::try_folder(path_);
  if (!lock_) throw InputError("output_dir: another job is using {}", path_.string());
  blaming("output_dir", [&] { io::require_writable(path_); });
  if (fs::exists(path_ / kLog) || fs::exists(path_ / "trials")) return;
  for (const char* name : {"best", kSummaryJson, kSummaryCsv, kLeaderboardZip, html::kReportFile}) {
    if (fs::exists(path_ / name))
      throw InputError("output_dir: {} is not a sweep's, and has a {} that a sweep would replace",
                       path_.string(), name);
  }
}

void Folder::recall(Trials& trials) const {
  std::map<std::string, std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_ / "trials", ignored))
    names[hash_in(entry.path().filename())] = entry.path().filename();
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
  for (const char* name : {kSummaryJson, kSummaryCsv, kLeaderboardZip, html::kReportFile})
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
  const fs::path results = place / io::kModelResultsFile;
  if (noted<std::string>(place, "name") == trial.name && fs::exists(results) &&
      read_file(results) == read_file(of(trial) / "results.json"))
    return;
  io::make_folder(place.parent_path());
  io::Staged staged(place);
  for (const std::string& name : io::files_below(of(trial) / "model"))
    io::link_or_copy(of(trial) / "model" / name, staged.path() / name);
  write_file(staged.path() / io::kModelResultsFile, to_document(trial.results));
  fs::copy_file(of(trial) / "config.json", staged.path() / io::kModelTrainingFile);
  write_file(staged.path() / kTrialNote,
             to_document({{"name", trial.name}, {"values", trial.values}}));
  fs::remove(place.string() + ".zip");
  const io::Staged earlier(place.string() + ".old");
  if (fs::exists(place)) fs::rename(place, earlier.path());
  staged.publish();
}

const Trial* Folder::settle_best(const Trials& trials, const std::string& task, Keep keep) const {
  const std::vector<const Trial*> finished = ranking(trials, task);
  const auto winner = std::ranges::find_if(finished, [&](const Trial* trial) {
    return fs::exists(of(*trial) / "model" / "config.json");
  });
  if (winner == finished.end()) return nullptr;
  promote(**winner);
  if (keep == Keep::kAll) return *winner;
  for (const Trial* trial : finished) {
    io::remove_staged_leftovers(of(*trial));
    discard(of(*trial) / "checkpoints");
    if (trial != *winner) discard(of(*trial) / "model");
  }
  return *winner;
}

}  // namespace nlptrain::sweep
