#include "kept_blocks.h"

#include <fmt/format.h>

#include <algorithm>

#include "nlptrain/io/cached_bytes.h"

namespace nlptrain::data {

fs::path KeptBlocks::file_of(std::int64_t first) const {
  return cache_.parent_path() / fmt::format("{}{}.h5", prefix(), first);
}

std::int64_t KeptBlocks::replay(const std::function<std::int64_t(const std::string&)>& take) {
  while (const std::optional<std::string> block = io::read_cached_bytes(file_of(written_))) {
    const std::int64_t records = take(*block);
    if (records == 0) break;
    written_ += records;
  }
  since_start_ = {};
  return written_;
}

// A short job writes none, and a long one loses about a fiftieth of its time at most.
void KeptBlocks::add(const std::string& results, std::int64_t records) {
  constexpr std::size_t kLargestBlockBytes = std::size_t{16} << 20U;
  pending_ += results;
  pending_records_ += records;
  const double now = since_start_.seconds();
  const bool is_due =
      pending_.size() >= kLargestBlockBytes || now - last_written_ >= std::max(1.0, now / 50);
  if (!is_due || pending_records_ == 0) return;
  io::write_cached_bytes(file_of(written_), pending_);
  written_ += std::exchange(pending_records_, 0);
  pending_.clear();
  last_written_ = since_start_.seconds();
}

void KeptBlocks::remove() const {
  // Listing a large cache for every small split would be slow.
  if (written_ == 0 && !fs::exists(file_of(0))) return;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(cache_.parent_path(), ignored)) {
    if (file.filename().native().starts_with(prefix())) fs::remove(file, ignored);
  }
}

}  // namespace nlptrain::data
