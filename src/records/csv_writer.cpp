#include "nlptrain/records/csv_writer.h"

#include "nlptrain/core/log.h"
#include "nlptrain/core/numbers.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::records {
namespace {

std::string csv_cell(const Json& value) {
  if (value.is_null()) return "";
  std::string text = value.is_string() ? log::printable(value.get<std::string>()) : to_line(value);
  // After an apostrophe, a spreadsheet runs no formula.
  if (text.starts_with('\t') || (trim(text).find_first_of("=+-@") == 0 && !parse_number(text)))
    text.insert(0, "'");
  if (text.find_first_of(",;\t\"\n") == std::string::npos) return text;
  return '"' + replace_all(text, "\"", "\"\"") + '"';
}

}  // namespace

std::string csv_row(const std::vector<Json>& cells, char separator) {
  std::vector<std::string> texts;
  texts.reserve(cells.size());
  for (const Json& cell : cells) texts.push_back(csv_cell(cell));
  return join(texts, {&separator, 1}) + "\n";
}

}  // namespace nlptrain::records
