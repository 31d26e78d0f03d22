#pragma once

#include <cstdint>
#include <vector>

namespace nlptrain::decode {

struct SamplingConfig {
  double temperature = 0;  ///< 0 always takes the likeliest token.
  std::int64_t top_k = 0;  ///< Draw among the k likeliest; 0 for all.
  double top_p = 1;        ///< Of those, among the fewest likeliest that have this probability.
  std::int64_t min_length = 0;
  std::int64_t max_length = 50;
  bool counts_prompt = false;            ///< In `max_length`, as a model's own settings may ask.
  std::vector<std::int32_t> other_ends;  ///< Tokens that end a text, beside the tokenizer's.
};

}  // namespace nlptrain::decode
