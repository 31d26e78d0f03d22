#pragma once

#include <cstdint>

namespace nlptrain::decode {

/// Lengths count generated tokens, without the start and end markers.
struct SearchConfig {
  std::int64_t beam_size = 5;
  std::int64_t min_length = 0;
  std::int64_t max_length = 200;
  /// Hypotheses rank by log-probability / (length_offset + n)^length_penalty, n counting the end
  /// marker.
  double length_penalty = 0.95;
  /// No run of this many words may come twice; 0 allows any.
  std::int64_t no_repeat_ngram = 3;
  std::int64_t length_offset = 5;  ///< PreSumm's; `transformers` has 0.
};

}  // namespace nlptrain::decode
