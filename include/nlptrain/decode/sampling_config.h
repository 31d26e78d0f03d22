#pragma once

#include <cstdint>

namespace nlptrain::decode {

struct SamplingConfig {
  double temperature = 0;  ///< 0 always takes the likeliest token.
  std::int64_t top_k = 0;  ///< Draw among the k likeliest; 0 for all.
  double top_p = 1;        ///< Of those, among the fewest likeliest that have this probability.
  std::int64_t min_length = 0;
  std::int64_t max_length = 50;
};

}  // namespace nlptrain::decode
