#include "data_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <set>
#include <utility>
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/io/atomic_file.h"

namespace nlptrain::data {
namespace {

// How many known names the line has as fields, if it may be a header.
std::size_t names_in(const std::string& line, const std::set<std::string>& known) {
  constexpr std::size_t kLongestHeader = 20'000;
  std::size_t most = 0;
  for (const std::string separator : {"\t", ",", ";", "|"}) {
    const std::vector<std::string_view> fields =
        split(utf8_prefix(line, kLongestHeader), separator);
    std::set<std::string> found;
    for (const std::string_view field : fields) {
      if (std::string key = column_key(replace_all(field, "\"", "")); known.contains(key))
        found.insert(std::move(key));
    }
    // Prose has a space after its commas, and may well begin "Text, ". A lone word is a text, even
    // if the word is "text".
    const bool is_prose = separator != "\t" && line.find(separator + " ") != std::string::npos &&
                          found.size() < fields.size();
    if (fields.size() > 1 && !is_prose) most = std::max(most, found.size());
  }
  return most;
}

// Not counting blank lines at the end, which editors add.
std::int64_t lines_with_text(records::TextReader reader) {
  std::int64_t count = 0;
  for (std::string line; reader.read_line(line);) {
    if (!trim(line).empty()) count = reader.line();
  }
  return count;
}

}  // namespace

std::string text_of(const Json& value) {
  if (value.is_string()) return value;
  return value.is_null() ? "" : to_line(value);
}

Json unpacked_cell(const Json& cell) {
  if (!cell.is_string()) return cell;
  const std::string_view text = trim(cell.get_ref<const std::string&>());
  const bool may_be_packed = text.starts_with('[') || text.starts_with('{');
  return may_be_packed && Json::accept(text) ? parse_json(text, "a cell") : cell;
}

std::vector<std::string> first_lines(const fs::path& path, const records::Dialect& dialect) {
  constexpr std::size_t kMostLines = 24;
  constexpr std::size_t kMostBytes = std::size_t{1} << 18U;
  records::TextReader reader(path, dialect.encoding, /*is_table=*/true);
  std::string text;
  bool is_whole = false;
  while (!is_whole && text.size() < kMostBytes &&
         std::cmp_less(std::ranges::count(text, '\n'), kMostLines))
    is_whole = !reader.append_block(text);
  if (!is_whole) text.resize(std::min(text.rfind('\n'), text.size()));
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, "\n")) {
    // The tab of "sep=" is no padding.
    if (lines.size() < kMostLines && !trim(line).empty())
      lines.emplace_back(records::announced_separator(line) != 0 ? line : trim(line));
  }
  return lines;
}

std::optional<records::RecordFormat> find_format(const fs::path& path,
                                                 const records::Dialect& dialect,
                                                 const ColumnNames& known_names) {
  if (const auto named = records::record_format_of(path)) return named;
  if (dialect.separator == records::kNoSeparator) return std::nullopt;
  const std::vector<std::string> lines = first_lines(path, dialect);
  if (lines.empty()) return std::nullopt;
  const std::string& first = lines.front();
  if (first == "[" || first.starts_with("[{") || first.starts_with("{\"") ||
      (first.starts_with('{') && Json::accept(first)))
    return records::RecordFormat::kJson;
  std::set<std::string> known;
  for (const std::string& name : known_names) known.insert(column_key(name));
  known.erase("");
  // Below a title, it takes two names to make a header.
  const auto is_plainly_header = [&](const std::string& line) { return names_in(line, known) > 1; };
  if (!dialect.has_header || records::announced_separator(first) != 0 ||
      names_in(first, known) > 0 || std::ranges::any_of(lines, is_plainly_header))
    return records::RecordFormat::kTable;
  return std::nullopt;
}

void refuse_headless_table(const fs::path& path, const records::Dialect& dialect,
                           int allowed_tabs) {
  if (dialect.separator == records::kNoSeparator) return;
  const std::vector<std::string> lines = first_lines(path, dialect);
  const auto tabs_in = [](const std::string& line) { return std::ranges::count(line, '\t'); };
  if (lines.size() < 2 || tabs_in(lines.front()) == 0 || tabs_in(lines.front()) == allowed_tabs ||
      std::ranges::count(lines, tabs_in(lines.front()), tabs_in) < std::ssize(lines))
    return;
  throw InputError(
      "{}:1: its lines have {} fields each, and none names a column that is read{}. If each line "
      "is one text, set data.separator to none",
      path.string(), tabs_in(lines.front()) + 1, records::kNoHeaderAdvice);
}

void refuse_to_keep_from_lines(const fs::path& path, const std::optional<ColumnNames>& kept) {
  if (kept && !kept->empty())
    throw InputError("data.keep: {} has a text a line, and no columns", path.string());
}

void with_regular_file(const fs::path& path,
                       const std::function<void(const fs::path&, const Renamer&)>& read) {
  if (path != "-" && fs::is_regular_file(path)) {
    read(path, [](const std::string& text) { return text; });
    return;
  }
  InputFile stream(path);
  io::remove_dead_leftovers(fs::temp_directory_path());
  const Descriptor unnamed = [] {
    const io::Staged file(fs::temp_directory_path() / "nlptrain-input", io::Access::kPrivate);
    return Descriptor(::open(file.path().c_str(), O_RDWR | O_CLOEXEC));
  }();
  const std::string copy = fmt::format("/proc/self/fd/{}", unnamed.get());
  const Renamer renamed = [&](const std::string& text) {
    return replace_all(text, copy, stream.name());
  };
  OutputFile file(copy);
  stream.for_each_block([&](std::string_view block) { file.write(block); });
  file.close();
  try {
    read(copy, renamed);
  } catch (const InputError& error) {
    throw InputError("{}", renamed(error.what()));
  }
}

void read_each_file(
    const std::vector<fs::path>& paths,
    const std::function<bool(const fs::path&, const fs::path&, const Renamer&)>& read) {
  bool wanted = true;
  for (auto path = paths.begin(); path != paths.end() && wanted; ++path)
    with_regular_file(*path, [&](const fs::path& file, const Renamer& renamed) {
      wanted = read(*path, file, renamed);
    });
}

void read_aligned_lines(
    const fs::path& source, const fs::path& target, const std::string& encoding,
    const std::function<bool(std::string&, std::string&, const std::string& place)>& consume) {
  const std::int64_t source_lines = lines_with_text(records::TextReader(source, encoding));
  const std::int64_t target_lines = lines_with_text(records::TextReader(target, encoding));
  const auto has_line = [&](const fs::path& path, std::int64_t number) {
    records::TextReader reader(path, encoding);
    for (std::string line; reader.line() < number && reader.read_line(line);) {
    }
    return reader.line() == number;
  };
  const std::int64_t count = std::max(source_lines, target_lines);
  if (source_lines != target_lines && !has_line(source_lines < count ? source : target, count)) {
    throw InputError("{} has {} lines but {} has {}; they must align", source.string(),
                     source_lines, target.string(), target_lines);
  }
  records::TextReader sources(source, encoding);
  records::TextReader targets(target, encoding);
  std::string source_line;
  std::string target_line;
  while (sources.line() < count && sources.read_line(source_line) &&
         targets.read_line(target_line)) {
    if (!consume(source_line, target_line, targets.place())) return;
  }
}

}  // namespace nlptrain::data
