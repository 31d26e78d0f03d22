#include "nlptrain/data/split_files.h"

#include "nlptrain/core/error.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/records/record_reader.h"

namespace nlptrain::data {

std::vector<std::filesystem::path> SplitFiles::all() const {
  std::vector<std::filesystem::path> files = sources;
  files.insert(files.end(), targets.begin(), targets.end());
  return files;
}

SplitFiles list_split_files(const SplitSource& split, std::vector<std::string> other_extensions) {
  if (split.target.empty())
    return {.sources = io::expand_path(split.source,
                                       {records::record_extensions(std::move(other_extensions))})};
  SplitFiles files{
      io::expand_path(split.source, {{".txt", ".source", ".src"}, {".target", ".tgt"}}),
      io::expand_path(split.target, {{".txt", ".target", ".tgt"}, {".source", ".src"}})};
  if (files.sources.size() != files.targets.size()) {
    throw InputError("{} is {} file(s) but {} is {}; they must align", split.source,
                     files.sources.size(), split.target, files.targets.size());
  }
  return files;
}

}  // namespace nlptrain::data
