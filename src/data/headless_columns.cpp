#include "nlptrain/data/labelled_texts.h"

#include <algorithm>
#include <set>
#include "data_file.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::data {
namespace {

struct ColumnSample {
  std::set<std::string> values;
  std::size_t rows = 0;
  std::size_t with_spaces = 0;

  [[nodiscard]] bool is_prose() const { return 2 * with_spaces > rows && 2 * values.size() > rows; }
  [[nodiscard]] bool is_label() const { return with_spaces == 0 && 2 * values.size() <= rows; }
};

std::vector<ColumnSample> sample_columns(const fs::path& path, const records::Dialect& dialect) {
  constexpr std::size_t kMostRows = 1000;
  std::vector<ColumnSample> columns;
  const auto take = [&](const Json& record, const std::string& /*place*/) {
    columns.resize(record.size());
    for (auto column = columns.begin(); const Json& cell : record) {
      const std::string_view text = trim(cell.get_ref<const std::string&>());
      ++column->rows;
      column->with_spaces += text.find(' ') == std::string::npos ? 0 : 1;
      (column++)->values.emplace(utf8_prefix(text, 200));
    }
    return columns.front().rows < kMostRows;
  };
  records::read_table_records(path, take,
                              {.dialect = dialect, .on_bad_row = [](const InputError&) {}});
  return columns;
}

}  // namespace

void settle_headless_columns(const fs::path& path, bool needs_labels, TextLayout& layout) {
  if (layout.dialect.has_header ||
      (layout.texts.is_settled && (layout.label.is_settled || !needs_labels)))
    return;
  // A stream cannot be looked at first.
  if (!fs::is_regular_file(path))
    throw InputError("{}: missing; with no header, give its column's number", layout.texts.key);
  if (find_format(path, layout.dialect, {}) != records::RecordFormat::kTable) return;
  const std::vector<ColumnSample> columns = sample_columns(path, layout.dialect);
  ColumnNames texts;
  ColumnNames labels;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string name = std::to_string(i + 1);
    if (layout.label.is_settled ? layout.label.choices.front().front() == name
                                : columns[i].is_label() && columns.size() > 1) {
      labels.push_back(name);
    } else if (columns[i].is_prose() || columns.size() == 1) {
      texts.push_back(name);
    }
  }
  const bool fits = std::ranges::count(layout.texts.choices, texts.size(), &ColumnNames::size) > 0;
  const bool is_plain = texts.size() + labels.size() == columns.size() && labels.size() <= 1 &&
                        (layout.texts.is_settled || fits) && (!needs_labels || !labels.empty());
  if (!is_plain && !columns.empty()) {
    throw InputError(
        "{}: with no header, it is not plain what its {} columns are; give their numbers in {}{}",
        path.string(), columns.size(), layout.texts.key,
        needs_labels ? " and " + layout.label.key : "");
  }
  if (!layout.texts.is_settled && !texts.empty())
    layout.texts = {layout.texts.key, {texts}, /*is_settled=*/true};
  if (!labels.empty())
    layout.label = {layout.label.key, {labels}, /*is_settled=*/true, layout.label.need};
}

}  // namespace nlptrain::data
