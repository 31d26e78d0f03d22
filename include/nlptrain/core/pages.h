#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <unordered_map>

#include "nlptrain/core/parallel.h"

namespace nlptrain {

/// The smallest page in use, and the largest sector.
constexpr std::size_t kPageBytes = 4096;
constexpr std::int64_t kPageFloats = kPageBytes / sizeof(float);

constexpr std::int64_t round_up_to_pages(std::int64_t floats) {
  return divide_rounding_up(floats, kPageFloats) * kPageFloats;
}

/// Zeroed memory straight from the kernel, on huge pages where it offers them. A page takes no room
/// until it is touched.
class Pages {
 public:
  /// Throws `std::bad_alloc`.
  explicit Pages(std::size_t bytes);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  std::size_t bytes_;
  std::byte* data_;
};

/// Lends out large blocks, and keeps their pages for the next borrower. In the general heap, small
/// allocations would settle in the gaps that such blocks leave, and the heap would have to grow.
class BlockPool {
 public:
  static constexpr std::size_t kAlignment = 64;

  /// It asks the kernel for at least `growth_bytes` at a time, which must be whole pages.
  explicit BlockPool(std::size_t growth_bytes) : growth_bytes_(growth_bytes) {}

  /// The end of the smallest gap that is large enough.
  [[nodiscard]] void* take(std::size_t bytes);
  /// False, with no effect, if the block is not this pool's.
  bool give_back(void* block);

 private:
  using Gaps = std::map<std::byte*, std::size_t>;

  Gaps::iterator add_gap(std::byte* start, std::size_t bytes);

  std::size_t growth_bytes_;
  std::mutex mutex_;
  std::list<Pages> pages_;
  Gaps gaps_;  // No two touch.
  std::unordered_map<void*, std::size_t> lent_;
};

}  // namespace nlptrain
