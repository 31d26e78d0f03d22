#include "nlptrain/core/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <limits>
#include <new>

namespace nlptrain {

Pages::Pages(std::size_t bytes)
    : bytes_(std::max<std::size_t>(bytes, 1)),
      data_(static_cast<std::byte*>(
          ::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
  if (data_ == MAP_FAILED) throw std::bad_alloc();
  ::madvise(data_, bytes_, MADV_HUGEPAGE);
}

Pages::~Pages() {
  ::munmap(data_, bytes_);
}

void* BlockPool::take(std::size_t bytes) {
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) throw std::bad_alloc();
  // An odd number of cache lines, so that equal blocks in a row do not compete for the same sets.
  bytes = ((bytes + kAlignment - 1) / kAlignment | 1U) * kAlignment;
  const std::scoped_lock lock(mutex_);
  auto best = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    if (gap->second >= bytes && (best == gaps_.end() || gap->second <= best->second)) best = gap;
  }
  if (best == gaps_.end()) {
    const std::size_t growth = std::max(bytes, growth_bytes_);
    best = add_gap(pages_.emplace_back(growth).data(), growth);
  }
  // Linux places new pages below old ones. Lending from the top leaves the newest untouched.
  std::byte* block = best->first + best->second - bytes;
  lent_.emplace(block, bytes);
  best->second -= bytes;
  if (best->second == 0) gaps_.erase(best);
  return block;
}

bool BlockPool::give_back(void* block) {
  const std::scoped_lock lock(mutex_);
  const auto loan = lent_.extract(block);
  if (loan) add_gap(static_cast<std::byte*>(block), loan.mapped());
  return !loan.empty();
}

BlockPool::Gaps::iterator BlockPool::add_gap(std::byte* start, std::size_t bytes) {
  if (const auto next = gaps_.extract(start + bytes)) bytes += next.mapped();
  const auto after = gaps_.lower_bound(start);
  if (after != gaps_.begin()) {
    const auto before = std::prev(after);
    if (before->first + before->second == start) {
      before->second += bytes;
      return before;
    }
  }
  return gaps_.emplace_hint(after, start, bytes);
}

}  // namespace nlptrain
