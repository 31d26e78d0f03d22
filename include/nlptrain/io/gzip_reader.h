#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "nlptrain/core/file.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's name.

namespace nlptrain::io {

/// Streams a file's content: unpacked if it is gzip, whatever its name, and otherwise as it is.
/// Damage, a wrong checksum, a missing end and absurd expansion are InputErrors.
class GzipReader {
 public:
  explicit GzipReader(const fs::path& path);

  /// Fills `buffer`, or as much of it as there is left, and returns how many bytes that was.
  std::size_t read(std::span<char> buffer);
  [[nodiscard]] const std::string& name() const { return file_.name(); }

 private:
  bool refill();
  std::size_t inflate_into(std::span<char> buffer);

  InputFile file_;
  std::string input_;
  std::size_t position_ = 0;
  std::shared_ptr<z_stream_s> stream_;  // Null for a plain file.
  bool is_between_members_ = false;
  std::uint64_t packed_bytes_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
};

}  // namespace nlptrain::io
