#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "nlptrain/records/record_reader.h"
#include "nlptrain/records/text_reader.h"

namespace nlptrain::records {

struct NumberedLine {
  std::string text;
  std::int64_t number = 0;
};

struct TableStart {
  char separator = ',';
  bool is_spaced = false;  ///< A space belongs to each separator, as in the header "text, label".
  std::deque<NumberedLine> lines;  ///< Those already read, from the table's first on.
};

/// Reads past blank lines, Excel's `sep=` line and a title, which it warns of.
TableStart find_table_start(TextReader& reader, const RecordOptions& options);

}  // namespace nlptrain::records
