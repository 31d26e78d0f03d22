#pragma once

#include <string_view>
#include <vector>

#include "nlptrain/text/tokenizer.h"

/// Tokens with the parts of the text that they stand for, for tasks that point into a text.
namespace nlptrain::text {

/// The part of the text without the white space at its ends; empty if it has nothing else.
Span without_spaces(std::string_view text, Span part);

/// The text's tokens without their framing, and their offsets without white space.
Encoding encode_bare(const Tokenizer& tokenizer, std::string_view text);

struct Word {
  Span span;
  std::size_t first_token = 0;
};

struct WordTokens {
  TokenIds ids;  ///< Without framing.
  std::vector<Word> words;
};

/// Words are as BERT finds them, whatever the tokenizer: they end at white space, and each
/// punctuation mark and ideograph is one. No word ends inside a token.
WordTokens find_words(const Tokenizer& tokenizer, std::string_view text);

/// For words that are given. The spans are in the text that has a space between each two. A word
/// that the tokenizer makes nothing of is an unknown token.
WordTokens encode_words(const Tokenizer& tokenizer, const std::vector<std::string>& words);

}  // namespace nlptrain::text
