#pragma once

#include <memory>
#include <span>
#include <string>

#include "nlptrain/core/file.h"

namespace nlptrain::io {

/// Streams a file's content: unpacked if it is gzip, Zstandard, xz or bzip2, whatever its name, and
/// otherwise as it is. Damage, a wrong checksum, a missing end and absurd expansion are
/// InputErrors.
class Decompressor {
 public:
  explicit Decompressor(const fs::path& path);
  Decompressor(Decompressor&&) noexcept;
  Decompressor& operator=(Decompressor&&) noexcept;
  ~Decompressor();

  /// Fills `buffer`, or as much of it as there is left, and returns how many bytes that was.
  std::size_t read(std::span<char> buffer);

  [[nodiscard]] const std::string& name() const;

 private:
  class Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace nlptrain::io
