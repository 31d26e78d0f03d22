#pragma once

#include <cstdint>
#include <span>

#include "nlptrain/core/file.h"
#include "nlptrain/core/pages.h"

namespace nlptrain::io {

/// Writes into an existing file at given offsets. Where the file system allows, whole blocks go
/// past the page cache, whose upkeep would take a core from training. Failures name the file.
class DirectFile {
 public:
  /// The largest page in use, so that cached and direct writes never share one.
  static constexpr std::size_t kBlockBytes = std::size_t{1} << 16U;

  explicit DirectFile(const fs::path& path);

  /// A block that starts on a page of memory goes to the disk without being copied.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);
  /// Reports the write errors that network file systems hold back until then. It does not sync.
  void close();

 private:
  // Returns how many bytes it wrote, which is too few if the file system turns out to refuse.
  std::size_t write_directly(std::uint64_t offset, std::span<const std::byte> bytes);
  void write_cached(std::uint64_t offset, std::span<const std::byte> bytes);
  [[noreturn]] void fail() const;

  std::string name_;
  Descriptor cached_;
  Descriptor direct_;
  Pages aligned_;
};

}  // namespace nlptrain::io
