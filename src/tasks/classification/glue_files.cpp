#include "glue_files.h"

#include <algorithm>
#include <array>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::tasks::classification {
namespace {

using Names = std::vector<std::string>;

// Folders and stems are in order of preference.
struct SplitPlace {
  std::string split;
  Names folders;
  Names stems;
};

std::vector<SplitPlace> places_of(const GlueTask& task) {
  // The full diagnostic file has the rows of the plain one, and their labels.
  SplitPlace diagnostic{
      "ax", {"diagnostic", "AX"}, {"diagnostic-full", "diagnostic", "AX", "test"}};
  if (task.name == "AX") {
    diagnostic.split = "test";
    return {diagnostic};
  }
  const Names own{task.name};
  if (task.name != "MNLI")
    return {{"train", own, {"train"}},
            {"valid", own, {"dev", "validation", "valid"}},
            {"test", own, {"test"}}};
  return {{"train", own, {"train"}},
          {"valid", own, {"dev_matched", "validation_matched", "dev", "validation", "valid"}},
          {"valid_mismatched", own, {"dev_mismatched", "validation_mismatched"}},
          {"test", own, {"test_matched", "test"}},
          {"test_mismatched", own, {"test_mismatched"}},
          diagnostic};
}

// The hub's shards are named like train-00000-of-00002.parquet.
std::size_t shard_number_in(const std::string& name) {
  const std::size_t of = name.rfind("-of-");
  return name.ends_with(".parquet") && of != std::string::npos && of > 0 ? name.rfind('-', of - 1)
                                                                         : std::string::npos;
}

// Those of a folder's `entries` that hold the split: one file, or its shards.
Names files_among(const Names& entries, const Names& stems) {
  for (const std::string& stem : stems) {
    for (const char* compression : {"", ".gz", ".zst", ".xz", ".bz2"}) {
      for (const char* format : {".tsv", ".jsonl", ".json", ".csv", ".parquet"}) {
        const auto found =
            std::ranges::find(entries, plain_name(stem + format + compression), plain_name);
        if (found != entries.end()) return {*found};
      }
    }
    Names shards;
    std::ranges::copy_if(entries, std::back_inserter(shards), [&](const std::string& name) {
      return plain_name(name.substr(0, shard_number_in(name))) == plain_name(stem) &&
             name.ends_with(".parquet");
    });
    if (!shards.empty()) return shards;
  }
  return {};
}

// The first of `folders` that is among `entries`, as they spell it; empty if none is.
std::string folder_among(const Names& entries, const Names& folders) {
  for (const std::string& folder : folders) {
    const auto found = std::ranges::find(entries, plain_name(folder), plain_name);
    if (found != entries.end()) return *found;
  }
  return "";
}

Names entries_of(const fs::path& folder) {
  std::error_code ignored;
  Names names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

// What lies directly in `prefix`, among the names of files at any depth.
Names entries_below(const std::string& prefix, const Names& names) {
  Names entries;
  for (const std::string& name : names) {
    if (name.starts_with(prefix))
      entries.push_back(name.substr(prefix.size(), name.find('/', prefix.size()) - prefix.size()));
  }
  return entries;
}

Names select_files(const std::vector<SplitPlace>& places, const Names& names) {
  Names selected;
  for (const SplitPlace& place : places) {
    const std::string folder = folder_among(entries_below("", names), place.folders);
    if (folder.empty() && place.folders != places.front().folders) continue;
    const std::string prefix = folder.empty() ? "" : folder + "/";
    for (const std::string& file : files_among(entries_below(prefix, names), place.stems))
      selected.push_back(prefix + file);
  }
  return selected;
}

}  // namespace

std::vector<GlueFile> find_glue_files(const std::filesystem::path& folder, const GlueTask& task) {
  if (!fs::is_directory(folder)) throw InputError("{}: no such folder", folder.string());
  const std::vector<SplitPlace> places = places_of(task);
  std::vector<GlueFile> files;
  for (const SplitPlace& place : places) {
    const std::string name = folder_among(entries_of(folder), place.folders);
    if (name.empty() && place.folders != places.front().folders) continue;
    // Another task's folder would often be read without complaint, so the name must agree.
    if (name.empty() && folder_among({fs::canonical(folder).filename()}, place.folders).empty())
      throw InputError("{} has no folder {}", folder.string(), place.folders.front());
    const fs::path own = name.empty() ? folder : folder / name;
    const Names found = files_among(entries_of(own), place.stems);
    if (found.size() == 1) files.push_back({place.split, own / found.front()});
    if (found.size() <= 1) continue;
    const fs::path stem = own / found.front().substr(0, shard_number_in(found.front()));
    files.push_back({place.split, io::escape_glob(stem.native()) + "-*-of-*.parquet"});
  }
  return files;
}

remote::Wanted wanted_glue_files(const GlueTask& task) {
  const std::vector<SplitPlace> places = places_of(task);
  remote::Wanted wanted{.tag = task.name, .select = std::bind_front(&select_files, places)};
  // Only the original files, since each guess is a request.
  for (const SplitPlace& place : places) {
    for (const std::string& stem : place.stems) {
      wanted.guesses.push_back(fmt::format("{}/{}.tsv", place.folders.front(), stem));
      if (place.folders == places.front().folders) wanted.guesses.push_back(stem + ".tsv");
    }
  }
  return wanted;
}

}  // namespace nlptrain::tasks::classification
