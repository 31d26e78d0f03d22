#pragma once

#include <cstdint>
#include <functional>

namespace nlptrain {

/// Sets how many threads `parallel_each` uses.
void set_thread_count(int threads);

/// Calls `work(i)` for each i in [0, count), handing items to threads as they fall free. It uses
/// the OpenMP pool, as LibTorch does, so the two never compete for cores. If items throw, one of
/// the exceptions is rethrown.
void parallel_each(std::int64_t count, const std::function<void(std::int64_t)>& work);

/// Cuts [0, size) into blocks of `block` items and calls `work(begin, end)` for each. The cuts do
/// not depend on the thread count, so neither do sums that are taken block by block.
void parallel_blocks(std::int64_t size, std::int64_t block,
                     const std::function<void(std::int64_t, std::int64_t)>& work);

constexpr std::int64_t divide_rounding_up(std::int64_t size, std::int64_t block) {
  return (size + block - 1) / block;
}

}  // namespace nlptrain
