#include "nlptrain/decode/beam_search.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/eye.h>
#include <gmock/gmock.h>

#include <cmath>

#include "nlptrain/core/random.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::decode {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using text::TokenIds;
using enum TokenKind;

// 0 starts, 1 ends, 2 parts sentences, 3 to 5 are words and 6 and 7 continue one.
TokenRules pieces() {
  return {0,
          1,
          {kNever, kBoundary, kBoundary, kWordStart, kWordStart, kWordStart, kContinuation,
           kContinuation}};
}
TokenRules three_words() {
  return {0, 1, {kNever, kBoundary, kWordStart, kWordStart, kWordStart}};
}

// A model whose logits are a hash of the document and of all that came before.
std::vector<float> logits_after(std::int64_t document, const TokenIds& output,
                                std::size_t vocabulary) {
  RandomKey key(document);
  for (const auto token : output) key = key.with(token);
  std::vector<float> logits(vocabulary);
  for (std::size_t token = 0; token < vocabulary; ++token)
    logits[token] = static_cast<float>(key.draw(token)) * 0x1p-30F;
  return logits;
}

std::vector<TokenIds> search(const std::vector<std::int64_t>& documents, const SearchConfig& config,
                             const TokenRules& rules, std::int64_t at_once = 100) {
  std::vector<std::pair<std::int64_t, TokenIds>> rows;
  auto next = documents.begin();
  const auto step = [&](const Step& given) {
    for (std::int64_t i = 0; i < given.joining; ++i)
      rows.insert(rows.end(), config.beam_size, {*next++, {}});
    const std::vector<std::int64_t>& parents = given.parents;
    const auto* tokens = given.tokens.const_data_ptr<std::int64_t>();
    EXPECT_LE(std::ssize(parents), at_once * config.beam_size);
    const auto previous = std::exchange(rows, {});
    const at::Tensor logits = at::empty({std::ssize(parents), std::ssize(rules.kinds)});
    auto cursor = ops::floats_of(logits).begin();
    for (std::size_t r = 0; r < parents.size(); ++r) {
      auto& [document, output] = rows.emplace_back(previous.at(parents[r]));
      if (tokens[r] != rules.start) output.push_back(static_cast<text::TokenId>(tokens[r]));
      cursor = std::ranges::copy(logits_after(document, output, rules.kinds.size()), cursor).out;
    }
    return ops::Logits{logits, at::eye(logits.size(1))};
  };
  return beam_search(step, std::ssize(documents), at_once, config, rules);
}

// Tries every output of `three_words()`.
void search_exhaustively(std::int64_t document, const TokenIds& output, double score,
                         const SearchConfig& config, std::pair<double, TokenIds>& best) {
  const std::vector<float> logits = logits_after(document, output, 5);
  double denominator = 0;
  for (const float logit : logits) denominator += std::exp(logit);
  score -= std::log(denominator);
  const double penalty =
      std::pow((6.0 + static_cast<double>(output.size())) / 6, config.length_penalty);
  if (std::ssize(output) >= config.min_length)
    best = std::max(best, std::pair((score + logits[1]) / penalty, output));
  for (text::TokenId token = 2; token < 5 && std::ssize(output) < config.max_length; ++token) {
    TokenIds longer = output;
    longer.push_back(token);
    search_exhaustively(document, longer, score + logits[token], config, best);
  }
}

TEST(BeamSearch, AWideBeamFindsTheBestOutput) {
  for (const double penalty : {0.0, 0.95, 4.0}) {
    const SearchConfig config{.beam_size = 130,
                              .min_length = 1,
                              .max_length = 4,
                              .length_penalty = penalty,
                              .no_repeat_ngram = 0};
    for (std::int64_t document = 0; document < 8; ++document) {
      std::pair<double, TokenIds> best(-1e9, {});
      search_exhaustively(document, {}, 0, config, best);
      EXPECT_EQ(search({document}, config, three_words())[0], best.second);
    }
  }
}

TEST(BeamSearch, ABeamOfOneIsGreedy) {
  for (std::int64_t document = 0; document < 20; ++document) {
    TokenIds greedy;
    while (greedy.size() < 9) {
      const std::vector<float> logits = logits_after(document, greedy, 5);
      const auto token = static_cast<text::TokenId>(
          std::max_element(logits.begin() + 1, logits.end()) - logits.begin());
      if (token == 1) break;
      greedy.push_back(token);
    }
    EXPECT_EQ(search({document}, {.beam_size = 1, .max_length = 9, .no_repeat_ngram = 0},
                     three_words())[0],
              greedy);
  }
}

TEST(BeamSearch, KeepsItsLimitsWhateverElseIsInTheBatch) {
  const SearchConfig config{.beam_size = 3, .min_length = 4, .max_length = 12};
  const std::vector<std::int64_t> documents{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  const std::vector<TokenIds> together = search(documents, config, pieces());
  for (const std::int64_t document : documents) {
    const TokenIds& output = together[document];
    EXPECT_EQ(output, search({document}, config, pieces())[0]);
    EXPECT_GE(output.size(), 4U);
    EXPECT_LE(output.size(), 12U);
    EXPECT_EQ(pieces().kinds[output.front()], kWordStart);
    EXPECT_EQ(std::ranges::count(output, 0), 0);
  }
  for (const std::int64_t at_once : {1, 3})
    EXPECT_EQ(search(documents, config, pieces(), at_once), together);
  EXPECT_THAT(search({}, config, pieces()), IsEmpty());
}

TEST(BeamSearch, EndsWhenEveryWayOnWouldRepeat) {
  const TokenIds output =
      search({1}, {.beam_size = 2, .min_length = 50, .max_length = 60, .no_repeat_ngram = 1},
             three_words())[0];
  EXPECT_THAT(output, ::testing::UnorderedElementsAre(2, 3, 4));
}

TokenIds repeating_tokens(const TokenIds& output, std::int64_t n, const TokenRules& rules) {
  TokenIds tokens;
  for (std::int64_t place = 0; place < std::ssize(output); ++place) {
    if (kernels::would_repeat(output.data(), std::ssize(output), place, n, rules.kinds.data()))
      tokens.push_back(output[place]);
  }
  return tokens;
}

TEST(RepeatingTokens, CompareWholeWords) {
  EXPECT_THAT(repeating_tokens({3, 4, 5, 3, 4}, 3, pieces()), ElementsAre(5));
  EXPECT_THAT(repeating_tokens({3, 4, 2, 5, 3, 2, 4}, 3, pieces()), ElementsAre(5))
      << "across sentences";
  EXPECT_THAT(repeating_tokens({3, 6, 7, 4, 3, 6}, 3, pieces()), IsEmpty())
      << "a word of three pieces may come again";
  EXPECT_THAT(repeating_tokens({3, 4, 5, 6, 3, 4}, 3, pieces()), IsEmpty())
      << "5 is not the word 5 6";
  EXPECT_THAT(repeating_tokens({3, 4, 5, 6, 3, 4, 5}, 3, pieces()), ElementsAre(6));
  EXPECT_THAT(repeating_tokens({3, 3, 3}, 0, pieces()), IsEmpty());
}

}  // namespace
}  // namespace nlptrain::decode
