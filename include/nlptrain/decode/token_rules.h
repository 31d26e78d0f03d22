#pragma once

#include <vector>

#include "nlptrain/kernels/token_rules.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::decode {

using kernels::TokenKind;

/// What a search must know of the vocabulary.
struct TokenRules {
  text::TokenId start = 0;
  text::TokenId end = 0;
  std::vector<TokenKind> kinds;  ///< By id. The end marker counts as a boundary.
};

}  // namespace nlptrain::decode
