#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"

namespace nlptrain::weights {

/// Serves small reads, which mostly move forward, from a block of the file at a time.
class FileWindow {
 public:
  /// Nothing at or after `limit` is read.
  FileWindow(const InputFile& file, std::uint64_t limit) : file_(file), limit_(limit) {}

  /// Valid until the next call.
  std::span<const std::byte> at(std::uint64_t offset, std::uint64_t bytes) {
    if (offset > limit_ || bytes > limit_ - offset)
      throw InputError("{}: the file is damaged or cut short", file_.name());
    if (offset < begin_ || offset + bytes > begin_ + block_.size()) {
      begin_ = offset;
      block_.resize(std::min(std::max(bytes, kBlockBytes), limit_ - offset));
      file_.read_at(offset, block_);
    }
    return std::span(block_).subspan(offset - begin_, bytes);
  }

 private:
  static constexpr std::uint64_t kBlockBytes = 1U << 16U;

  const InputFile& file_;
  std::uint64_t limit_;
  std::uint64_t begin_ = 0;
  std::vector<std::byte> block_;
};

}  // namespace nlptrain::weights
