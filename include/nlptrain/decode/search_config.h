#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace nlptrain::decode {

/// When a search that has `beam_size` finished hypotheses ends, as in `transformers`.
enum class EarlyStopping : std::uint8_t {
  kOff,    ///< Once no live one scores better than the worst of them.
  kOn,     ///< At once.
  kNever,  ///< Once none could, however long it grew.
};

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
  EarlyStopping early_stopping = EarlyStopping::kOff;
  /// An output of `max_length` is scored with an end marker after it. `transformers` cuts it off.
  bool ends_at_limit = true;

  /// A forced token has a probability of 1, and counts towards the length.
  std::optional<std::int64_t> first_token;
  bool forces_end = false;  ///< The last token that `max_length` allows is the end marker.
  std::vector<std::int64_t> banned_tokens;
  bool renormalises = false;  ///< Probabilities are shares among the tokens that are allowed.
};

}  // namespace nlptrain::decode
