#include "kept_blocks.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"

#include <fmt/format.h>

#include <algorithm>

namespace nlptrain::data {

fs::path KeptBlocks::file_of(std::int64_t first) const {
  return cache_.parent_path() / fmt::format("{}{}.h5", prefix(), first);
}

bool KeptBlocks::replay_next(const std::function<std::int64_t(const std::string&)>& take) {
  const std::int64_t before = written_;
  if (!fs::exists(file_of(before))) return false;
  bool is_reading = true;
  try {
    const io::Hdf5File file(file_of(before), io::Hdf5File::Mode::kRead);
    std::vector<std::int64_t> sizes(file.element_count("sizes"));
    file.read("sizes", io::Element::kInt64, std::as_writable_bytes(std::span(sizes)));
    std::int64_t first = 0;
    for (const std::int64_t size : sizes) {
      std::string results(size, '\0');
      file.read_range("results", io::Element::kByte, first,
                      std::as_writable_bytes(std::span(results)));
      first += size;
      is_reading = false;
      written_ += take(results);
      is_reading = true;
    }
  } catch (const Error& error) {
    if (!is_reading) throw;
    log::warn("tokenising the rest of a damaged block again: {}", error.what());
  }
  return written_ > before;
}

std::int64_t KeptBlocks::replay(const std::function<std::int64_t(const std::string&)>& take) {
  while (replay_next(take)) {
  }
  since_start_ = {};
  return written_;
}

// A short job finishes none, and a long one loses about a fiftieth of its time at most.
void KeptBlocks::add(const std::string& results, std::int64_t records) {
  if (records == 0) return;
  if (!open_) open_ = std::make_unique<Block>(file_of(written_));
  const std::int64_t size = std::ssize(results);
  open_->file.append("results", io::Element::kByte, std::as_bytes(std::span(results)));
  open_->file.append("sizes", io::Element::kInt64, std::as_bytes(std::span(&size, 1)));
  open_->records += records;
  const double now = since_start_.seconds();
  if (now - last_written_ < std::max(1.0, now / 50)) return;
  open_->file.close();
  open_->staged.publish();
  written_ += std::exchange(open_, nullptr)->records;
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
