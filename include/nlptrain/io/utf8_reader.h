#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "nlptrain/io/gzip_reader.h"

namespace nlptrain::io {

/// An InputError unless text in this encoding can be converted.
void require_encoding(const std::string& name);

/// Streams a text file, gzipped or not, as UTF-8. A byte-order mark decides its encoding, or else
/// `encoding` does, or else the file is UTF-16 or Windows-1252 if it plainly is. Any other file
/// passes unchecked, so that the caller can refuse single lines.
class Utf8Reader {
 public:
  Utf8Reader(const fs::path& path, const std::string& encoding);

  /// Appends at least a byte. False at the end of the file.
  bool append_block(std::string& text);
  [[nodiscard]] const std::string& name() const { return file_.name(); }

 private:
  bool read_raw();
  void settle(const std::string& encoding);
  void guess_encoding();
  void refuse_utf8_lines() const;
  void convert_into(std::string& text, bool is_last);
  [[nodiscard]] std::string place_after(std::string_view text) const;

  GzipReader file_;
  std::string raw_;                  // Read, and not yet passed on.
  std::string encoding_;             // Empty while all has been ASCII.
  std::shared_ptr<void> converter_;  // Null for UTF-8.
  bool is_guessed_ = false;
  std::int64_t lines_passed_ = 0;
};

}  // namespace nlptrain::io
