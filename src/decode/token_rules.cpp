#include "nlptrain/decode/token_rules.h"

#include <algorithm>
#include <span>

namespace nlptrain::decode {
namespace {

using Word = std::span<const text::TokenId>;

std::vector<Word> words_of(const text::TokenIds& output, const TokenRules& rules) {
  std::vector<Word> words;
  for (const text::TokenId& token : output) {
    const TokenKind kind = rules.kinds[token];
    if (kind == TokenKind::kContinuation && !words.empty()) {
      words.back() = {words.back().data(), &token + 1};
    } else if (kind != TokenKind::kBoundary) {
      words.emplace_back(&token, 1);
    }
  }
  return words;
}

// Adds each token that turns `stem`, after `whole`, into the last word of an n-gram in `whole`.
void add_completions(std::span<const Word> whole, Word stem, std::int64_t n,
                     text::TokenIds& tokens) {
  for (std::int64_t last = n - 1; last < std::ssize(whole); ++last) {
    const Word word = whole[last];
    if (word.size() == stem.size() + 1 && std::ranges::equal(word.first(stem.size()), stem) &&
        std::ranges::equal(whole.subspan(last - n + 1, n - 1), whole.last(n - 1),
                           std::ranges::equal)) {
      tokens.push_back(word.back());
    }
  }
}

}  // namespace

text::TokenIds repeating_tokens(const text::TokenIds& output, std::int64_t n,
                                const TokenRules& rules) {
  text::TokenIds tokens;
  const std::vector<Word> words = words_of(output, rules);
  if (n == 0 || words.empty()) return tokens;
  add_completions(words, {}, n, tokens);
  add_completions(std::span(words).first(words.size() - 1), words.back(), n, tokens);
  return tokens;
}

}  // namespace nlptrain::decode
