#pragma once

#include <functional>
#include <string>

#include "nlptrain/core/json.h"
#include "nlptrain/data/columns.h"
#include "nlptrain/data/split_files.h"
#include "nlptrain/records/dialect.h"

namespace nlptrain::records {
class TextReader;
}

namespace nlptrain::data {

/// What a model reads and what it should write, which is empty text if the file does not say.
struct TextPair {
  Json source;
  Json target;
  std::string place;        ///< "file:line" of the target, or of the record that lacks one.
  std::string kept;         ///< As `ColumnChooser::kept_cells` gives them.
  bool has_layout = false;  ///< The source's line breaks are the file format's, not the text's.
};

/// What a task finds in files that are not plain lines.
struct PairFormat {
  Role source;
  Role target;
  /// A cell as a side of a pair. It may throw an InputError.
  std::function<Json(const Json& cell)> side_of;
  std::function<TextPair(records::TextReader&)> from_story;  ///< Optional.
  std::string nested;               ///< A column that may hold the others, as an object.
  bool has_usual_order = false;     ///< With no header, the source is first and the target second.
  std::optional<ColumnNames> kept;  ///< As `ColumnChooser` takes them.
};

SplitFiles list_pair_files(const SplitSource& split, const PairFormat& format);

/// Streams the pairs in order, until `consume` returns false. A file is a `.story`, or holds
/// records, or else has a source a line. Returns `ColumnChooser::account`.
std::string read_pairs(const SplitFiles& files, const PairFormat& format,
                       const records::Dialect& dialect,
                       const std::function<bool(TextPair)>& consume);

}  // namespace nlptrain::data
