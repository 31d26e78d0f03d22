#pragma once

#include <cstdint>
#include <vector>

#include "nlptrain/core/random.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::data {

/// A token that is to be predicted.
struct HiddenToken {
  std::int64_t position = 0;
  text::TokenId id = 0;
};

/// BERT's masking. Of a sequence's tokens that are not special it chooses `rate`, rounded but at
/// least one. Each of those becomes the mask with odds of 80%, a random token with 10%, or stays.
///
/// The count is exact rather than drawn, so that every rank knows a step's labels in advance.
class Masking {
 public:
  /// `tokenizer` must outlive this.
  Masking(const text::Tokenizer& tokenizer, text::TokenId mask, double rate);

  [[nodiscard]] std::int64_t count(const text::TokenIds& ids) const;
  /// Changes `ids`, and returns what was at the chosen positions, in their order.
  std::vector<HiddenToken> apply(text::TokenIds& ids, RandomKey key) const;

 private:
  const text::Tokenizer& tokenizer_;
  text::TokenId mask_;
  double rate_;
  text::TokenIds ordinary_;
};

}  // namespace nlptrain::data
