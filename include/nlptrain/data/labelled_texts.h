#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <span>
#include "nlptrain/core/json.h"
#include "nlptrain/data/columns.h"
#include "nlptrain/data/split_files.h"
#include "nlptrain/records/record_reader.h"

namespace nlptrain::data {

/// Settles whether a label such as "1,250" is above a thousand.
enum class DecimalMark : std::uint8_t {
  kAuto,  ///< A comma if another label of the file shows that, and otherwise an InputError.
  kPoint,
  kComma,
};

/// Where in a file the texts and the label are.
struct TextLayout {
  Role texts;                                   ///< Each choice is of one column or two.
  Role label{.need = Role::Need::kIncidental};  ///< It is needed only if the consumer says so.
  /// For a table whose first line names none of the text columns, as in CoLA.
  ColumnNames implied_header;
  records::Dialect dialect;
  /// Unless set, labels are passed on as they are.
  std::optional<DecimalMark> decimal_mark;
  std::optional<ColumnNames> kept;  ///< As `ColumnChooser` takes them.
  bool keeps_empty_texts = true;    ///< As in `io::RecordOptions`.
};

struct LabelledText {
  std::vector<std::string> texts;
  Json label;           ///< Null if the row has none; of several columns, the list of their cells.
  ColumnNames columns;  ///< Those of the texts; none in a file of plain lines.
  std::string place;    ///< "file:line"
  std::string kept;     ///< As `ColumnChooser::kept_cells` gives them.
  /// What a Parquet file calls the classes that its labels number.
  std::span<const std::string> class_names;
  ColumnNames label_columns;
  bool has_blank_label = false;  ///< It is null because its cell is empty.

  /// The label by that name, or else as it is.
  [[nodiscard]] Json named_label() const;
};

struct TextConsumer {
  /// Returns false to stop reading.
  std::function<bool(const LabelledText&)> row;
  /// Takes the error of a row that cannot be read. Reading goes on if it does not throw.
  std::function<void(const InputError&)> bad_row;
  /// A file with no label column is an error, and none is taken for plain lines.
  bool needs_labels = false;
};

/// Streams the rows in order. A file holds records, or else has a text a line, where a tab
/// separates the two of a pair; `files.targets` have those lines' labels. Returns
/// `ColumnChooser::account`.
std::string read_labelled_texts(const SplitFiles& files, const TextLayout& layout,
                                const TextConsumer& consumer);

/// Names the columns of a table with no header where its cells leave no doubt: one holds a few
/// words that recur, and the others prose. Otherwise an InputError. Settled roles stay.
void settle_headless_columns(const std::filesystem::path& path, bool needs_labels,
                             TextLayout& layout);

}  // namespace nlptrain::data
