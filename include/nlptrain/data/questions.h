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

struct Answer {
  std::string text;
  std::optional<std::int64_t> start;  ///< In the context's code points.
};

struct Question {
  Json id;  ///< Null if it has none.
  std::string question;
  std::string context;
  /// An empty list if the context has no answer; nothing if the file does not say.
  std::optional<std::vector<Answer>> answers;
  std::string place;  ///< The file, and the id or else the line.
  std::string kept;   ///< As `ColumnChooser::kept_cells` gives them.

  /// The answer's bytes in the context. An InputError if its text is not at its offset, or if it
  /// has none and the text is not there just once.
  [[nodiscard]] text::Span locate(const Answer& answer) const;
};

/// Empty for the usual names.
struct QuestionColumns {
  std::string question;
  std::string context;
  std::string answers;
};

struct QuestionLayout {
  QuestionColumns columns;
  records::Dialect dialect;
  Role::Need answers = Role::Need::kOptional;
  bool is_key = false;  ///< Only ids and answers are wanted, which may be a run's `reference`.
  std::optional<ColumnNames> kept;  ///< As `ColumnChooser` takes them.
};

struct QuestionConsumer {
  /// Returns false to stop reading.
  std::function<bool(const Question&)> question;
  /// Takes the error of one that cannot be read. Reading goes on if it does not throw.
  std::function<void(const InputError&)> bad_row = [](const InputError& error) {
    throw InputError(error);
  };
};

/// Streams the questions of SQuAD's nested files, or of records that have one each. Returns
/// `ColumnChooser::account`.
std::string read_questions(const SplitFiles& files, const QuestionLayout& layout,
                           const QuestionConsumer& consumer);

}  // namespace nlptrain::data
