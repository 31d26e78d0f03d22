#include "row_reader.h"

#include <algorithm>

#include "nlptrain/core/strings.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::io {
namespace {

std::size_t count_outside_quotes(std::string_view line, char separator) {
  std::size_t count = 0;
  bool inside = false;
  for (const char c : line) {
    if (c == '"') inside = !inside;
    if (c == separator && !inside) ++count;
  }
  return count;
}

}  // namespace

RowReader::RowReader(const fs::path& path, const RecordOptions& options)
    : reader_(path, /*is_table=*/true),
      named_tsv_(format_of(path) == ".tsv"),
      quoted_(options.quoting != Quoting::kNone),
      separator_(options.separator),
      given_columns_(options.header.size()) {}

bool RowReader::read(Row& row) {
  const auto has_text = [](const std::string& field) { return !trim(field).empty(); };
  while (reader_.read_unchecked_line(line_)) {
    if (!has_text(line_)) continue;
    if (separator_ == 0) separator_ = choose_separator();
    row = {};
    row.first_line = reader_.line();
    for (begin_line(row); position_ <= line_.size(); ++position_)
      row.fields.push_back(read_field(row));
    if (row.unclosed_quote || std::ranges::any_of(row.fields, has_text)) return true;
  }
  return false;
}

std::string RowReader::place(const Row& row) const {
  return fmt::format("{}:{}", reader_.name(), row.first_line);
}

char RowReader::choose_separator() const {
  const bool has_tab = line_.find('\t') != std::string::npos;
  if (named_tsv_ && (has_tab || given_columns_ > 0)) return '\t';
  if (given_columns_ == 1) return ',';
  const auto count = [&](char c) { return count_outside_quotes(line_, c); };
  // A first line of data may hold more commas in its text than it has separators.
  for (const char c : {'\t', ',', ';'}) {
    if (count(c) + 1 == given_columns_) return c;
  }
  if (has_tab && given_columns_ > 0) return '\t';
  const char commonest = std::ranges::max({',', ';', '\t'}, {}, count);
  return count(commonest) == 0 && (named_tsv_ || has_tab) ? '\t' : commonest;
}

void RowReader::begin_line(Row& row) {
  position_ = 0;
  row.last_line = reader_.line();
  if (!is_utf8(line_)) row.invalid_utf8 = true;
}

// Leaves `position_` on the separator after the field, or at the end of the line.
std::string RowReader::read_field(Row& row) {
  const std::size_t first = line_.find_first_not_of(' ', position_);
  const bool is_quoted = quoted_ && first != std::string::npos && line_[first] == '"';
  std::string field;
  if (is_quoted) {
    position_ = first + 1;
    field = read_quoted_field(row);
  }
  const std::size_t begin = position_;
  position_ = std::min(line_.find(separator_, begin), line_.size());
  const auto rest = std::string_view(line_).substr(begin, position_ - begin);
  if (is_quoted && trim(rest).empty()) return field;
  if (is_quoted) row.text_after_quote = true;
  if (rest.find('"') != std::string_view::npos) row.stray_quote = true;
  return field.append(rest);
}

// Leaves `position_` after the closing quote.
std::string RowReader::read_quoted_field(Row& row) {
  std::string field;
  while (true) {
    const std::size_t quote = line_.find('"', position_);
    field.append(line_, position_, quote - position_);
    if (quote == std::string::npos) {
      row.unclosed_quote = !reader_.read_unchecked_line(line_);
      begin_line(row);
      if (row.unclosed_quote) return field;
      field += '\n';
    } else if (line_[quote + 1] == '"') {
      row.doubled_quote = true;
      field += '"';
      position_ = quote + 2;
    } else {
      position_ = quote + 1;
      return field;
    }
  }
}

}  // namespace nlptrain::io
