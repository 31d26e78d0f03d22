#pragma once

#include <cstdint>

#include "nlptrain/kernels/portable.h"

/// Which tokens a search may generate. CPUs and GPUs run the same source.
namespace nlptrain::kernels {

enum class TokenKind : std::uint8_t {
  kWordStart,
  kContinuation,  ///< A later piece of a word.
  kBoundary,      ///< Between sentences. It is no word, and n-grams run across it.
  kNever,         ///< Not to be generated, such as padding.
};

struct Vocabulary {
  const TokenKind* kinds = nullptr;  ///< By id. The end marker counts as a boundary.
  std::int64_t size = 0;
  std::int32_t start = 0;
  std::int32_t end = 0;
};

/// Which tokens may come next, repeats aside.
struct Allowance {
  bool end = false;
  bool word_starts = false;
  bool other_pieces = false;  ///< Continuations of a word, and boundaries.

  /// Some models pad their output layer past the last token.
  [[nodiscard]] NLPTRAIN_PORTABLE bool admits(std::int64_t token,
                                              const Vocabulary& vocabulary) const {
    if (token >= vocabulary.size) return false;
    if (token == vocabulary.end) return end;
    const TokenKind kind = vocabulary.kinds[token];
    return kind == TokenKind::kWordStart ? word_starts : kind != TokenKind::kNever && other_pieces;
  }
};

/// Whether the token at `place`, put after the whole output, would make its last `n` words repeat
/// those that end at `place`. Words are compared whole, so a long name may come twice.
NLPTRAIN_PORTABLE bool would_repeat(const std::int32_t* output, std::int64_t length,
                                    std::int64_t place, std::int64_t n, const TokenKind* kinds) {
  const auto is = [&](std::int64_t at, TokenKind kind) { return kinds[output[at]] == kind; };
  if (n == 0 || is(place, TokenKind::kBoundary)) return false;
  if (place + 1 < length && is(place + 1, TokenKind::kContinuation)) return false;
  const auto starts_word = [&](std::int64_t at) {
    return at == 0 || !is(at, TokenKind::kContinuation);
  };
  const auto before = [&](std::int64_t at) {
    for (--at; at >= 0 && is(at, TokenKind::kBoundary);) --at;
    return at;
  };
  std::int64_t earlier = place;
  std::int64_t later = length;
  for (std::int64_t words = starts_word(place) ? 1 : 0; words < n;) {
    earlier = before(earlier);
    later = before(later);
    if (earlier < 0 || output[earlier] != output[later]) return false;
    if (starts_word(earlier)) ++words;
  }
  return true;
}

}  // namespace nlptrain::kernels
