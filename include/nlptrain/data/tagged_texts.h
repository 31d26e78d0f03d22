#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/core/error.h"
#include "nlptrain/data/columns.h"
#include "nlptrain/data/split_files.h"
#include "nlptrain/records/dialect.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::data {

struct MarkedSpan {
  text::Span bytes;  ///< With no white space at its ends.
  std::string type;
};

/// Words with their tags, or else a raw text with spans.
struct TaggedText {
  std::vector<std::string> words;
  std::vector<std::string> tags;  ///< One for each word, or none.
  std::optional<std::string> raw;
  std::vector<MarkedSpan> spans;  ///< Ascending, and apart from each other.
  bool has_labels = false;        ///< The file has a place for them, though it may mark no span.
  std::string place;              ///< "file:line"
  std::string kept;               ///< As `ColumnChooser::kept_cells` gives them.
};

struct TaggedLayout {
  /// Names, or in columns without a header numbers from 1. Empty for the usual ones.
  std::string text_column;
  std::string label_column;
  std::vector<std::string> tag_names;  ///< Of the tags that are given as numbers.
  records::Dialect dialect;
  /// As `ColumnChooser` takes them. If set, the texts are new: their labels are not read, and a
  /// file may have a raw text a line.
  std::optional<ColumnNames> kept;
};

struct TaggedConsumer {
  /// Returns false to stop reading.
  std::function<bool(const TaggedText&)> text;
  /// Takes the error of one that cannot be read. Reading goes on if it does not throw.
  std::function<void(const InputError&)> bad_row = [](const InputError& error) {
    throw InputError(error);
  };
};

/// A folder gives its files of records and of CoNLL columns.
SplitFiles list_tagged_files(const std::string& pattern);

/// Streams the texts of CoNLL columns, CoNLL-U or records. Returns `ColumnChooser::account`.
std::string read_tagged_texts(const SplitFiles& files, const TaggedLayout& layout,
                              const TaggedConsumer& consumer);

}  // namespace nlptrain::data
