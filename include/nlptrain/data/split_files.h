#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace nlptrain::data {

/// Where a split is: a file, folder or glob, and for line-aligned files a second one.
struct SplitSource {
  std::string source;
  std::string target;

  [[nodiscard]] bool given() const { return !source.empty(); }
};

/// A SplitSource with its folders and globs listed.
struct SplitFiles {
  std::vector<std::filesystem::path> sources;
  std::vector<std::filesystem::path> targets;  ///< None, or one per source.

  [[nodiscard]] std::vector<std::filesystem::path> all() const;
};

/// A folder gives its files of records, and those with the `other_extensions`.
SplitFiles list_split_files(const SplitSource& split,
                            std::vector<std::string> other_extensions = {});

}  // namespace nlptrain::data
