#include "nlptrain/core/parallel.h"

#include <algorithm>
#include <exception>

// Declared here because omp.h belongs to one compiler, and clang-tidy cannot read GCC's.
extern "C" void omp_set_num_threads(int threads);

namespace nlptrain {

void set_thread_count(int threads) {
  omp_set_num_threads(threads);
}

void parallel_each(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) if (count > 1)
  for (std::int64_t item = 0; item < count; ++item) {
    try {
      work(item);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_blocks(std::int64_t size, std::int64_t block,
                     const std::function<void(std::int64_t, std::int64_t)>& work) {
  parallel_each(divide_rounding_up(size, block), [&](std::int64_t index) {
    work(index * block, std::min(size, (index + 1) * block));
  });
}

}  // namespace nlptrain
