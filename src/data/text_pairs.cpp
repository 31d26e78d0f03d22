#include "nlptrain/data/text_pairs.h"

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/paths.h"
#include "nlptrain/io/record_reader.h"
#include "nlptrain/io/text_reader.h"

namespace nlptrain::data {
namespace {

using PairConsumer = std::function<bool(TextPair)>;

void read_lines(io::TextReader reader, const PairConsumer& consume) {
  for (std::string line; reader.read_line(line);) {
    if (!consume({line, "", reader.place()})) return;
  }
}

// Not counting blank lines at the end, which editors add.
std::int64_t lines_with_text(io::TextReader reader) {
  std::int64_t count = 0;
  for (std::string line; reader.read_line(line);) {
    if (!trim(line).empty()) count = reader.line();
  }
  return count;
}

void read_aligned_lines(const fs::path& source, const fs::path& target, const std::string& encoding,
                        const PairConsumer& consume) {
  const std::int64_t source_lines = lines_with_text(io::TextReader(source, encoding));
  const std::int64_t target_lines = lines_with_text(io::TextReader(target, encoding));
  const auto has_line = [&](const fs::path& path, std::int64_t number) {
    io::TextReader reader(path, encoding);
    for (std::string line; reader.line() < number && reader.read_line(line);) {
    }
    return reader.line() == number;
  };
  const std::int64_t count = std::max(source_lines, target_lines);
  if (source_lines != target_lines && !has_line(source_lines < count ? source : target, count)) {
    throw InputError("{} has {} lines but {} has {}; they must align", source.string(),
                     source_lines, target.string(), target_lines);
  }
  io::TextReader sources(source, encoding);
  io::TextReader targets(target, encoding);
  std::string source_line;
  std::string target_line;
  while (sources.line() < count && sources.read_line(source_line) &&
         targets.read_line(target_line)) {
    if (!consume({source_line, target_line, targets.place()})) return;
  }
}

}  // namespace

SplitFiles list_pair_files(const SplitSource& split, const PairFormat& format) {
  if (split.target.empty()) {
    std::vector<std::string> extensions = io::record_extensions();
    if (format.from_story) extensions.insert(extensions.begin(), ".story");
    return {.sources = io::expand_path(split.source, extensions)};
  }
  SplitFiles files{io::expand_path(split.source, {".txt", ".source", ".src"}),
                   io::expand_path(split.target, {".txt", ".target", ".tgt"})};
  if (files.sources.size() != files.targets.size()) {
    throw InputError("{} is {} file(s) but {} is {}; they must align", split.source,
                     files.sources.size(), split.target, files.targets.size());
  }
  return files;
}

void read_pairs(const SplitFiles& files, const PairFormat& format, const io::Dialect& dialect,
                const PairConsumer& consume) {
  const io::RecordOptions options{.dialect = dialect, .known_columns = format.columns};
  bool wanted = true;
  const PairConsumer pass_on = [&](TextPair pair) { return wanted = consume(std::move(pair)); };
  const auto pass_on_record = [&](const Json& record, const std::string& place) {
    return pass_on(format.from_record(record, place));
  };
  for (std::size_t i = 0; i < files.sources.size() && wanted; ++i) {
    const fs::path& path = files.sources[i];
    if (!files.targets.empty()) {
      read_aligned_lines(path, files.targets[i], dialect.encoding, pass_on);
    } else if (io::format_of(path) == ".story" && format.from_story) {
      io::TextReader story(path, dialect.encoding);
      pass_on(format.from_story(story));
    } else if (const auto records = io::record_format_of(path)) {
      io::read_records(path, *records, pass_on_record, options);
    } else {
      read_lines(io::TextReader(path, dialect.encoding), pass_on);
    }
  }
}

}  // namespace nlptrain::data
