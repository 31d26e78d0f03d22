#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"
#include "nlptrain/io/dialect.h"

namespace nlptrain::io {
class TextReader;
}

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
};

/// What a model reads and what it should write, which is empty text if the file does not say.
struct TextPair {
  Json source;
  Json target;
  std::string place;  ///< "file:line" of the target, or of the record that lacks one.
};

/// What a task finds in files that are not plain lines.
struct PairFormat {
  std::function<TextPair(const Json& record, const std::string& place)> from_record;
  std::function<TextPair(io::TextReader&)> from_story;  ///< Optional.
  std::vector<std::string> columns;                     ///< All that `from_record` looks for.
};

SplitFiles list_pair_files(const SplitSource& split, const PairFormat& format);

/// Streams the pairs in order, until `consume` returns false. The extension decides the format:
/// `.story`; `.jsonl`, `.ndjson` or `.json`; `.csv` or `.tsv`; `.parquet`; anything else has a
/// source a line.
void read_pairs(const SplitFiles& files, const PairFormat& format, const io::Dialect& dialect,
                const std::function<bool(TextPair)>& consume);

}  // namespace nlptrain::data
