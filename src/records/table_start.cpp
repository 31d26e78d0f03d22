#include "table_start.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/io/limits.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::records {
namespace {

constexpr std::size_t kMostTitleLines = 20;
constexpr std::string_view kSeparators = ",;\t|";

// For a remark on a file, which is opened several times in one run.
void warn_once(const std::string& message) {
  static std::mutex mutex;
  static std::set<std::string> said;
  const std::scoped_lock lock(mutex);
  if (said.insert(message).second) log::warn("{}", message);
}

// Without their quotes. Lines too long to be a header give only their first fields.
std::vector<std::string> rough_fields(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool is_quoted = false;
  for (const char c : line.substr(0, io::kLongestHeaderBytes)) {
    if (c == '"') {
      is_quoted = !is_quoted;
    } else if (c == separator && !is_quoted) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  return fields;
}

char guess_separator(std::string_view line, bool is_named_tsv, std::size_t given_columns) {
  const bool has_tab = line.find('\t') != std::string::npos;
  if (is_named_tsv && (has_tab || given_columns > 0)) return '\t';
  if (given_columns == 1) return ',';
  const auto count = [&](char c) { return rough_fields(line, c).size(); };
  // A first line of data may hold more commas in its text than it has separators.
  for (const char c : {'\t', ',', ';'}) {
    if (count(c) == given_columns) return c;
  }
  if (has_tab && given_columns > 0) return '\t';
  const char commonest = std::ranges::max({',', ';', '\t'}, {}, count);
  return count(commonest) == 1 && (is_named_tsv || has_tab) ? '\t' : commonest;
}

bool has_spaced_separators(std::string_view header, char separator) {
  const std::vector<std::string> names = rough_fields(header, separator);
  const auto is_indented = [](const std::string& name) { return name.starts_with(' '); };
  return !is_indented(names.front()) && std::all_of(names.begin() + 1, names.end(), is_indented);
}

// A line, taken for the header.
struct Candidate {
  std::size_t position = 0;
  char separator = 0;
  std::size_t names = 0;
  std::size_t known_names = 0;
};

class Finder {
 public:
  Finder(TextReader& reader, const RecordOptions& options)
      : reader_(reader), options_(options), separator_(options.dialect.separator) {
    for (const std::string& name : options.known_columns) known_.insert(column_key(name));
    known_.erase("");
  }

  TableStart find() && {
    if (!read_first_line()) return {};
    if (!options_.dialect.has_header)
      return {separator_ != 0 ? separator_ : steady_separator(), false, std::move(lines_)};
    Candidate header = best_reading(0, separator_);
    if (options_.header.empty() && !known_.empty()) header = look_below(header);
    drop_title(header);
    const bool is_spaced =
        options_.header.empty() && has_spaced_separators(lines_.front().text, header.separator);
    return {header.separator, is_spaced, std::move(lines_)};
  }

 private:
  bool read_line() {
    std::string text;
    if (!reader_.read_line(text)) return false;
    lines_.push_back({std::move(text), reader_.line()});
    return true;
  }

  bool read_first_line() {
    for (; read_line(); lines_.clear()) {
      const char announced = announced_separator(lines_.front().text);
      if (announced == 0 && !trim(lines_.front().text).empty()) return true;
      if (separator_ == 0) separator_ = announced;
    }
    return false;
  }

  // With no header to go by, it is the one that cuts the first lines alike. Prose has commas, but
  // no tabs.
  char steady_separator() {
    while (may_be_title(lines_.back().text) && read_line()) {
    }
    const auto fields = [](const NumberedLine& line, char separator) {
      return rough_fields(line.text, separator).size();
    };
    if (fields(lines_.front(), '\t') > 1 || io::format_of(reader_.name()) == ".tsv") return '\t';
    std::string steady;
    for (const char separator : kSeparators) {
      const std::size_t count = fields(lines_.front(), separator);
      const auto agrees = [&](const NumberedLine& line) {
        return trim(line.text).empty() || std::ranges::count(line.text, '"') % 2 != 0 ||
               fields(line, separator) == count;
      };
      if (count > 1 && std::ranges::all_of(lines_, agrees)) steady += separator;
    }
    if (steady.size() > 1) {
      throw InputError("{}: the separator may be '{}' or '{}'; set data.separator", reader_.name(),
                       steady[0], steady[1]);
    }
    return steady.empty() ? guess_separator(lines_.front().text, false, 0) : steady.front();
  }

  [[nodiscard]] Candidate reading(std::size_t position, char separator) const {
    Candidate candidate{position, separator};
    std::set<std::string> found;
    for (const std::string& field : rough_fields(lines_[position].text, separator)) {
      if (trim(field).empty()) continue;
      ++candidate.names;
      if (std::string key = column_key(field); known_.contains(key)) found.insert(std::move(key));
    }
    candidate.known_names = found.size();
    return candidate;
  }

  [[nodiscard]] Candidate best_reading(std::size_t position, char given_separator) const {
    if (given_separator != 0) return reading(position, given_separator);
    Candidate best = reading(
        position, guess_separator(lines_[position].text, io::format_of(reader_.name()) == ".tsv",
                                  options_.header.size()));
    for (const char separator : options_.header.empty() ? kSeparators : "") {
      if (const Candidate other = reading(position, separator);
          other.known_names > best.known_names)
        best = other;
    }
    return best;
  }

  // One known name may be a cell of data, under a header of other names. That would have as many
  // fields, and unlike a title no spaces after its commas.
  [[nodiscard]] bool may_be_data(const Candidate& candidate) const {
    const char separator = candidate.separator;
    const std::string& first = lines_.front().text;
    const std::string& own = lines_[candidate.position].text;
    if (has_spaced_separators(first, separator) && !has_spaced_separators(own, separator))
      return false;
    return candidate.known_names == 1 && candidate.names > 1 && reading(0, separator).names > 1 &&
           rough_fields(first, separator).size() == rough_fields(own, separator).size();
  }

  [[nodiscard]] bool may_be_title(const std::string& line) const {
    // An open quote may belong to a header's cell that spans lines.
    return lines_.size() <= kMostTitleLines && line.size() <= io::kLongestHeaderBytes &&
           std::ranges::count(line, '"') % 2 == 0;
  }

  Candidate look_below(Candidate best) {
    while (best.known_names < 2 && may_be_title(lines_.back().text) && read_line()) {
      // Cut at other separators, the prose below a header could yield any name.
      const bool is_settled = best.known_names > 0 && best.names > 1;
      const Candidate next =
          best_reading(lines_.size() - 1, is_settled ? best.separator : separator_);
      if (next.known_names > best.known_names && !may_be_data(next)) best = next;
    }
    return best;
  }

  void drop_title(const Candidate& header) {
    bool has_text = false;
    for (std::size_t i = 0; i < header.position; ++i)
      has_text = has_text || reading(i, header.separator).names > 0;
    lines_.erase(lines_.begin(), lines_.begin() + static_cast<std::ptrdiff_t>(header.position));
    if (has_text) {
      warn_once(fmt::format("{}:{}: this is the header, so what is above it is left out as a title",
                            reader_.name(), lines_.front().number));
    }
  }

  TextReader& reader_;
  const RecordOptions& options_;
  char separator_;
  std::set<std::string> known_;
  std::deque<NumberedLine> lines_;
};

}  // namespace

// Saved again by a spreadsheet, the line gains quotes or empty cells.
char announced_separator(std::string_view line) {
  constexpr std::size_t kMark = std::string_view("sep=").size();
  if (line.starts_with('"')) line.remove_prefix(1);
  const bool is_announcement = line.size() > kMark &&
                               ascii_lowercase(line.substr(0, kMark)) == "sep=" &&
                               line.find_first_not_of("\",;\t ", kMark + 1) == std::string::npos;
  return is_announcement ? line[kMark] : '\0';
}

TableStart find_table_start(TextReader& reader, const RecordOptions& options) {
  return Finder(reader, options).find();
}

}  // namespace nlptrain::records
