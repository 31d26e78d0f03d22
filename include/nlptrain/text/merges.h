#pragma once

#include <cstdint>
#include <unordered_map>

#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

/// The ranked rules of byte-pair encoding, over token ids. Thread-safe once built.
class Merges {
 public:
  /// Adds a rule that ranks after all so far. It replaces an earlier rule for the same pair.
  void add(TokenId left, TokenId right, TokenId merged);

  /// Joins neighbours while a rule applies: the best-ranked pair first, and of equals the leftmost.
  /// Takes O(n log n) time.
  void apply(TokenIds& word) const;

 private:
  struct Rule {
    std::int32_t rank = 0;
    TokenId merged = 0;
  };

  [[nodiscard]] const Rule* find(TokenId left, TokenId right) const;

  std::unordered_map<std::uint64_t, Rule> rules_;
  std::int32_t next_rank_ = 0;
};

}  // namespace nlptrain::text
