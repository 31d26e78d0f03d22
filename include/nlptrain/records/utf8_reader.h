#pragma once

#include <memory>
#include <string>
#include "nlptrain/io/decompressor.h"

namespace nlptrain::records {

/// An InputError unless text in this encoding can be converted.
void require_encoding(const std::string& name);

/// Streams a text file, compressed or not, as UTF-8. It is in the encoding that its byte-order mark
/// gives, or else in `encoding`, or else in UTF-8. Other bytes are an InputError with file and
/// line.
class Utf8Reader {
 public:
  Utf8Reader(const fs::path& path, const std::string& encoding);

  /// Appends at least a byte. False at the end of the file.
  bool append_block(std::string& text);

  [[nodiscard]] const std::string& name() const { return file_.name(); }

 private:
  bool read_raw();

  io::Decompressor file_;
  std::string raw_;  // Read, and not yet passed on.
  std::string encoding_;
  std::shared_ptr<void> converter_;
  std::int64_t line_feeds_ = 0;
  std::int64_t carriage_returns_ = 0;
};

}  // namespace nlptrain::records
