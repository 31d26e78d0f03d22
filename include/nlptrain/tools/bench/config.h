#pragma once

#include <cstdint>

namespace nlptrain::bench {

struct Config {
  std::int64_t steps = 10;
  std::int64_t warmup_steps = 2;    ///< Taken first, and not timed.
  std::int64_t matrix_size = 2048;  ///< Of the square product that gives the matrix rate.
};

}  // namespace nlptrain::bench
