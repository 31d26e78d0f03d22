#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"
#include "nlptrain/io/record_reader.h"

namespace nlptrain::data {

using ColumnNames = std::vector<std::string>;

/// Settles whether a label such as "1,250" is above a thousand.
enum class DecimalMark : std::uint8_t {
  kAuto,  ///< A comma if another label of the file shows that, and otherwise an InputError.
  kPoint,
  kComma,
};

/// Where in a file the texts and the label are.
struct TextLayout {
  /// Sets of one column or two. The first set that a file has is taken.
  std::vector<ColumnNames> text_choices;
  ColumnNames label_choices;
  /// For a table whose first line names none of the text columns, as in CoLA.
  ColumnNames implied_header;
  io::Dialect dialect;
  /// Unless set, labels are passed on as they are.
  std::optional<DecimalMark> decimal_mark;
  /// Whether a message about a missing column should point to `data.text` and `data.label`.
  bool is_configurable = false;
};

struct LabelledText {
  std::vector<std::string> texts;
  Json label;           ///< Null if the row has none.
  ColumnNames columns;  ///< Those of the texts; none in a file of plain lines.
  std::string place;    ///< "file:line"
};

struct TextConsumer {
  /// Returns false to stop reading.
  std::function<bool(const LabelledText&)> row;
  /// Takes the error of a row that cannot be read. Reading goes on if it does not throw.
  std::function<void(const InputError&)> bad_row;
  /// A file with no label column is an error, and none is taken for plain lines.
  bool needs_labels = false;
};

std::vector<std::filesystem::path> list_text_files(const std::string& pattern);

/// Streams the rows in order. `.jsonl`, `.ndjson` and `.json` are JSON, `.csv` and `.tsv` are
/// tables, and `.parquet` is Parquet. In other files the first line decides: a JSON object, a
/// header with the text columns, or else the first of plain lines, where a tab separates the texts
/// of a pair.
void read_labelled_texts(const std::vector<std::filesystem::path>& files, const TextLayout& layout,
                         const TextConsumer& consumer);

}  // namespace nlptrain::data
