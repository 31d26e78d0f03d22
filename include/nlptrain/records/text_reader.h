#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "nlptrain/core/file.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/records/utf8_reader.h"

namespace nlptrain::records {

/// Streams the lines of what a `Utf8Reader` gives. Drops a byte-order mark, and takes LF, CRLF, or
/// CR throughout as the line ending.
class TextReader {
 public:
  /// In a table the header's line ending decides, since its cells may hold others.
  explicit TextReader(const fs::path& path, const std::string& encoding = "",
                      bool is_table = false);

  /// Reads the next line, without its ending. False at the end of the file.
  bool read_line(std::string& line);
  /// Appends the next part of the file, with LF line endings, for a caller whose
  /// lines may be too long to hold. False at the end of the file. It does not count lines.
  bool append_block(std::string& text);
  /// The next byte, for formats whose records are not lines.
  std::optional<char> read_byte();
  /// The file's first bytes, to tell formats apart. Valid before the first read.
  [[nodiscard]] std::string_view beginning() const {
    return std::string_view(buffer_).substr(position_);
  }

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  /// The number, from 1, of the line that was last read from.
  [[nodiscard]] std::int64_t line() const { return line_; }
  /// "file:line", for messages.
  [[nodiscard]] std::string place() const;

 private:
  bool fill();

  Utf8Reader file_;
  std::string buffer_;
  std::size_t position_ = 0;
  char line_ending_ = '\n';
  std::int64_t line_ = 0;
  bool at_line_start_ = true;
};

/// The whole of a short file, with LF line endings.
std::string read_text(const fs::path& path);

}  // namespace nlptrain::records
