#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "table_start.h"

namespace nlptrain::records {

struct Row {
  std::vector<std::string> fields;
  std::int64_t first_line = 0;
  std::int64_t last_line = 0;
  bool unclosed_quote = false;
  bool text_after_quote = false;
  bool stray_quote = false;    ///< In a field that is not quoted, where no CSV writer leaves one.
  bool doubled_quote = false;  ///< In a quoted field, as a CSV writer escapes it.
};

/// Cuts a table into rows. It notes a row's faults and leaves the verdict to its caller.
class RowReader {
 public:
  /// Quotes are text only if the quoting is kNone.
  RowReader(const fs::path& path, const RecordOptions& options);

  /// Reads the next row that has any text. False at the end of the file.
  bool read(Row& row);

  [[nodiscard]] char separator() const { return start_.separator; }
  /// "file:line" of the row's beginning.
  [[nodiscard]] std::string place(const Row& row) const;

 private:
  bool read_line();
  void begin_line(Row& row);
  std::string read_field(Row& row);
  std::string read_quoted_field(Row& row);

  TextReader reader_;
  TableStart start_;
  bool quoted_;
  bool keeps_empty_texts_;
  std::string line_;
  std::int64_t line_number_ = 0;
  std::size_t position_ = 0;
};

/// Whether the table is better read as kNone or as kCsv. kAuto for one that can be read only once.
Quoting detect_quoting(const fs::path& path, RecordOptions options);

}  // namespace nlptrain::records
