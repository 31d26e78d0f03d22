#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>

#include "../vocabulary.h"

namespace nlptrain::text {

struct Symbol {
  TokenId id = 0;
  std::uint32_t bytes = 0;  ///< How much of the word it stands for.
};
using Symbols = boost::container::small_vector<Symbol, 32>;

/// The ranked rules of byte-pair encoding, over token ids.
class Merges {
 public:
  /// Of two rules for the same pair, the later counts.
  Merges(const ModelDefinition& model, const Vocabulary& vocabulary);

  /// Joins neighbours while a rule applies: the best-ranked pair first, and of equals the leftmost.
  /// Takes O(n log n) time.
  void apply(Symbols& word) const;

 private:
  struct Rule {
    std::int32_t rank = 0;
    TokenId merged = 0;
  };

  FlatTable<std::uint64_t, Rule> rules_;
};

}  // namespace nlptrain::text
