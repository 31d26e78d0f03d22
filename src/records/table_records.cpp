#include <algorithm>
#include <optional>
#include <set>

#include "nlptrain/core/numbers.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/limits.h"
#include "nlptrain/records/record_reader.h"
#include "row_reader.h"

namespace nlptrain::records {
namespace {

std::optional<std::string> fault_of(const Row& row) {
  if (row.unclosed_quote)
    return "a quote is never closed; if quotes are text, set data.quoting to none";
  if (row.text_after_quote)
    return R"(text follows a closing quote; inside a quoted field, write "" for ", or set data.quoting to none)";
  return std::nullopt;
}

// Skipping such a row would drop the good rows that its quote ran over.
bool may_hide_rows(const Row& row) {
  return row.unclosed_quote || (row.text_after_quote && row.last_line > row.first_line);
}

void reject(const Row& row, const std::string& place, std::string fault,
            const RecordOptions& options) {
  if (row.last_line > row.first_line)
    fault += fmt::format(" (the row runs to line {})", row.last_line);
  if (!options.on_bad_row || may_hide_rows(row)) throw InputError("{}: {}", place, fault);
  options.on_bad_row(InputError("{}: {}", place, fault));
}

// Whether the fields of a row that spans lines hold the tabs of another row.
bool may_be_bare_rows(const Row& row, std::size_t columns) {
  if (row.last_line == row.first_line) return false;
  std::size_t tabs = 0;
  for (const std::string& field : row.fields) tabs += std::ranges::count(field, '\t');
  return tabs + 1 >= columns;
}

void check_names(const std::vector<std::string>& header, const std::string& place) {
  std::set<std::string_view> seen;
  std::size_t bytes = 0;
  for (const std::string& name : header) {
    bytes += name.size();
    if (bytes > io::kLongestHeaderBytes)
      throw InputError("{}: the header is longer than {} MiB", place,
                       io::kLongestHeaderBytes >> 20U);
    if (!trim(name).empty() && !seen.insert(name).second)
      throw InputError("{}: two columns are named \"{}\"{}", place, utf8_prefix(name, 80),
                       header_advice(header));
  }
}

bool is_blank(const Row& row) {
  return row.fields.size() == 1 && !row.unclosed_quote && trim(row.fields.front()).empty();
}

std::vector<std::string> names_from(const Row& first, const std::string& place, bool is_header) {
  if (const auto fault = fault_of(first)) throw InputError("{}: {}", place, *fault);
  std::vector<std::string> names = first.fields;
  for (std::size_t i = 0; i < names.size() && !is_header; ++i) names[i] = std::to_string(i + 1);
  check_names(names, place);
  return names;
}

}  // namespace

std::string header_advice(const std::vector<std::string>& header) {
  const auto is_data = [](const std::string& cell) {
    return parse_number(cell) || std::ranges::count(trim(cell), ' ') >= 3 ||
           (!trim(cell).empty() &&
            std::string_view(".!?").find(trim(cell).back()) != std::string::npos) ||
           cell.size() > 40;
  };
  return std::ranges::any_of(header, is_data) ? kNoHeaderAdvice : "";
}

void read_table_records(const std::filesystem::path& path, const RecordConsumer& consume,
                        const RecordOptions& options) {
  RecordOptions settled = options;
  if (options.dialect.quoting == Quoting::kAuto)
    settled.dialect.quoting = detect_quoting(path, options);
  RowReader rows(path, settled);
  Row row;
  std::vector<std::string> header = options.header;
  std::string header_place = "as given";
  check_names(header, path.string());
  while (rows.read(row)) {
    if (is_blank(row) && header.size() != 1) continue;
    if (header.empty()) {
      header_place = rows.place(row);
      header = names_from(row, header_place, options.dialect.has_header);
      if (options.dialect.has_header) continue;
    }
    if (settled.dialect.quoting == Quoting::kAuto && rows.separator() == '\t' &&
        may_be_bare_rows(row, header.size())) {
      throw InputError(
          "{}: a quote joins the lines up to {}, which may be rows of their own; set data.quoting, "
          "or give a file and not a pipe",
          rows.place(row), row.last_line);
    }
    if (const auto fault = fault_of(row)) {
      reject(row, rows.place(row), *fault, options);
      continue;
    }
    if (row.fields.size() != header.size()) {
      reject(row, rows.place(row),
             fmt::format("the row has {} fields, and the header ({}) has {}; quote a field that "
                         "holds {:?}, or set data.separator",
                         row.fields.size(), header_place, header.size(), rows.separator()),
             options);
      continue;
    }
    // Appended directly, since inserting by key would search the object each time.
    Json::object_t record;
    record.reserve(header.size());
    for (std::size_t i = 0; i < header.size(); ++i) {
      if (!trim(header[i]).empty()) record.emplace_back(header[i], std::move(row.fields[i]));
    }
    if (!consume(std::move(record), rows.place(row))) return;
  }
}

}  // namespace nlptrain::records
