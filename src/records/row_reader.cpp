#include "row_reader.h"

#include <algorithm>

#include "nlptrain/core/strings.h"
#include "nlptrain/io/limits.h"

namespace nlptrain::records {

RowReader::RowReader(const fs::path& path, const RecordOptions& options)
    : reader_(path, options.dialect.encoding, /*is_table=*/true),
      start_(find_table_start(reader_, options)),
      quoted_(options.dialect.quoting != Quoting::kNone),
      keeps_empty_texts_(options.keeps_empty_texts) {}

bool RowReader::read_line() {
  if (start_.lines.empty()) {
    const bool has_line = reader_.read_line(line_);
    line_number_ = reader_.line();
    return has_line;
  }
  line_ = std::move(start_.lines.front().text);
  line_number_ = start_.lines.front().number;
  start_.lines.pop_front();
  return true;
}

bool RowReader::read(Row& row) {
  const auto has_text = [](const std::string& field) { return !trim(field).empty(); };
  while (read_line()) {
    if (!has_text(line_)) continue;
    row = {};
    row.first_line = line_number_;
    for (begin_line(row); position_ <= line_.size(); ++position_) {
      if (row.fields.size() == io::kMostColumns)
        throw InputError("{}: the row has more than {} fields", place(row), io::kMostColumns);
      row.fields.push_back(read_field(row));
    }
    if (row.unclosed_quote || std::ranges::any_of(row.fields, has_text)) return true;
    if (keeps_empty_texts_ && row.fields.size() == 1) return true;
  }
  return false;
}

std::string RowReader::place(const Row& row) const {
  return fmt::format("{}:{}", reader_.name(), row.first_line);
}

void RowReader::begin_line(Row& row) {
  position_ = 0;
  row.last_line = line_number_;
}

// Leaves `position_` on the separator after the field, or at the end of the line.
std::string RowReader::read_field(Row& row) {
  if (start_.is_spaced && position_ > 0 && line_[position_] == ' ') ++position_;
  const std::size_t first =
      separator() == ' ' ? position_ : line_.find_first_not_of(' ', position_);
  const bool is_quoted = quoted_ && first != std::string::npos && line_[first] == '"';
  std::string field;
  if (is_quoted) {
    position_ = first + 1;
    field = read_quoted_field(row);
  }
  const std::size_t begin = position_;
  position_ = std::min(line_.find(separator(), begin), line_.size());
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
      row.unclosed_quote = field.size() > io::kLongestRecordBytes || !read_line();
      if (row.unclosed_quote) line_.clear();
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

}  // namespace nlptrain::records
