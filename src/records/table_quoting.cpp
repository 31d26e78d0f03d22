#include "row_reader.h"

// Tab-separated files come in two kinds that nothing marks: those of CSV writers, and bare ones
// whose texts may begin with a quote. Either reading damages the other kind.

namespace nlptrain::records {
namespace {

// What one way of reading makes of a file.
struct Survey {
  std::size_t columns = 0;
  std::int64_t ragged_rows = 0;
  bool unclosed_quote = false;
  bool text_after_quote = false;
  bool stray_quotes = false;
  bool doubled_quotes = false;
  bool joins_lines = false;
};

Survey survey(const fs::path& path, const RecordOptions& options) {
  Survey found{.columns = options.header.size()};
  RowReader rows(path, options);
  for (Row row; rows.read(row);) {
    found.unclosed_quote = row.unclosed_quote;
    found.text_after_quote = row.text_after_quote;
    if (row.unclosed_quote || row.text_after_quote) break;
    if (found.columns == 0) found.columns = row.fields.size();
    if (row.fields.size() != found.columns) ++found.ragged_rows;
    if (row.stray_quote) found.stray_quotes = true;
    if (row.doubled_quote) found.doubled_quotes = true;
    if (row.last_line > row.first_line) found.joins_lines = true;
  }
  return found;
}

// May say yes wrongly, which only costs time.
bool some_field_opens_with_quote(const fs::path& path, const std::string& encoding) {
  constexpr std::string_view kBeforeField = "\t\n\r\xbf";  // The last ends a byte-order mark.
  Utf8Reader file(path, encoding);
  char previous = '\n';
  for (std::string block; file.append_block(block); block.clear()) {
    for (const char c : block) {
      if (c == '"' && kBeforeField.find(previous) != std::string_view::npos) return true;
      if (c != ' ') previous = c;
    }
  }
  return false;
}

bool is_bare(const fs::path& path, RecordOptions options) {
  if (!some_field_opens_with_quote(path, options.dialect.encoding)) return true;
  options.dialect.quoting = Quoting::kCsv;
  const Survey quoted = survey(path, options);
  if (quoted.text_after_quote) return true;
  const bool from_writer = quoted.doubled_quotes && !quoted.stray_quotes;
  // A writer's file that was cut short must not pass for a bare one.
  if (quoted.unclosed_quote) return !from_writer;
  if (from_writer && quoted.ragged_rows == 0) return false;
  // No writer made this file, and two bare quotes may have a ragged row between them.
  if (quoted.stray_quotes && quoted.joins_lines) return true;

  options.dialect.quoting = Quoting::kNone;
  const Survey bare = survey(path, options);
  if (bare.ragged_rows != quoted.ragged_rows) return bare.ragged_rows < quoted.ragged_rows;
  // Lines inside a field seldom have just the tabs of a row, unless a row has none.
  return quoted.stray_quotes || (quoted.joins_lines && quoted.columns > 1);
}

}  // namespace

Quoting detect_quoting(const fs::path& path, RecordOptions options) {
  if (path == "-" || !fs::is_regular_file(path)) return Quoting::kAuto;
  options.dialect.quoting = Quoting::kNone;
  options.keeps_empty_texts = false;
  RowReader rows(path, options);
  Row first;
  if (!rows.read(first) || rows.separator() != '\t') return Quoting::kCsv;
  return is_bare(path, options) ? Quoting::kNone : Quoting::kCsv;
}

}  // namespace nlptrain::records
