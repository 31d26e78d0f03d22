#pragma once

#include <cstdint>
#include <vector>

#include "nlptrain/text/tokenizer.h"

namespace nlptrain::decode {

enum class TokenKind : std::uint8_t {
  kWordStart,
  kContinuation,  ///< A later piece of a word.
  kBoundary,      ///< Between sentences. It is no word, and n-grams run across it.
  kNever,         ///< Not to be generated, such as padding.
};

/// What a search must know of the vocabulary.
struct TokenRules {
  text::TokenId start = 0;
  text::TokenId end = 0;
  std::vector<TokenKind> kinds;  ///< By id. The end marker counts as a boundary.
};

/// The tokens that, put after `output`, would make its last `n` words repeat earlier ones. Words
/// are compared whole, however many pieces they have, so a long name may come twice.
text::TokenIds repeating_tokens(const text::TokenIds& output, std::int64_t n,
                                const TokenRules& rules);

}  // namespace nlptrain::decode
