#include "split_checks.h"

#include <sys/stat.h>
#include <algorithm>
#include <map>
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/runs/own_files.h"
#include "nlptrain/train/run.h"

namespace nlptrain::cli {
namespace {

struct Member {
  fs::path path;
  bool is_named = false;  // Outright, and not by a folder or a glob.
};

// By device and inode, so that links and downloads of one file are known for it.
using Members = std::map<std::pair<dev_t, ino_t>, Member>;

Members members_of(const std::vector<std::string>& patterns) {
  Members members;
  for (const std::string& pattern : patterns) {
    for (const fs::path& file : io::files_named_by(pattern)) {
      if (struct stat status{}; ::stat(file.c_str(), &status) == 0)
        members[{status.st_dev, status.st_ino}] = {file, file == pattern};
    }
  }
  return members;
}

// To score on just the training data is a choice, and a plain one.
void refuse_overlap(const Members& train, const Members& held_out, const std::string& key) {
  const auto is_trained_on = [&](const auto& entry) { return train.contains(entry.first); };
  if (train.size() == held_out.size() && std::ranges::all_of(held_out, is_trained_on)) return;
  for (const auto& [file, member] : held_out) {
    if (!train.contains(file) || (member.is_named && train.at(file).is_named)) continue;
    throw InputError(
        "data.train: it takes in {}, which is in {} too and would be trained on; name the files of "
        "each more narrowly",
        train.at(file).path.string(), key);
  }
}

void refuse_own_output(const CommonSettings& common, tasks::Purpose purpose,
                       const std::string& pattern, const std::string& key) {
  if (io::would_take_in(pattern, common.token_cache / "tokens.h5"))
    throw InputError("{}: it takes in cache_dir, {}; name the data more narrowly, or move that",
                     key, common.token_cache.string());
  fs::path folder = common.output_dir;
  if (folder.empty()) return;
  std::vector<std::string> outputs{runs::kConfig, runs::kResults, runs::kLog,
                                   "predictions/valid.jsonl", "predictions/valid.txt"};
  if (purpose == tasks::Purpose::kTrain) {
    outputs.insert(outputs.end(), {runs::kMetrics, "model/config.json", "model/vocab.txt"});
    if (common.sweep.is_given()) outputs.emplace_back("summary.csv");
  } else {
    folder /= train::evaluation_subfolder(folder);
  }
  for (const std::string& name : outputs) {
    if (!io::would_take_in(pattern, folder / name)) continue;
    throw InputError(
        "{}: it takes in {}, which is the job's own output; name the data more narrowly, or choose "
        "another output_dir",
        key, (folder / name).string());
  }
}

}  // namespace

void refuse_mixed_data(const Settings& settings, const tasks::Context& context) {
  const bool trains = context.purpose == tasks::Purpose::kTrain;
  std::map<std::string, std::vector<std::string>> patterns;
  for (const std::string key : tasks::kSplitKeys) {
    if (key == "data.train" && !trains) continue;
    for (const Json& address : settings.value_of(key))
      patterns[key].push_back(context.locate_data(key, address));
  }
  comm::on_root(context.ranks, [&] {
    const Members train = blaming("data.train", [&] { return members_of(patterns["data.train"]); });
    for (const auto& [key, own] : patterns) {
      for (const std::string& pattern : own)
        refuse_own_output(settings.common(), context.purpose, pattern, key);
      if (key != "data.train") refuse_overlap(train, members_of(own), key);
    }
  });
}

}  // namespace nlptrain::cli
