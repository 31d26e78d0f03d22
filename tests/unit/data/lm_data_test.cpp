#include <gmock/gmock.h>

#include "nlptrain/core/strings.h"
#include "nlptrain/data/corpus.h"
#include "nlptrain/data/masking.h"
#include "nlptrain/data/windows.h"
#include "nlptrain/text/word_tokenizer.h"
#include "support/scratch.h"

namespace nlptrain::data {
namespace {

using ::testing::HasSubstr;

constexpr text::TokenId kMask = 1;
constexpr text::TokenId kFirstWord = 2;

text::WordTokenizer numbered_words() {
  text::WordTokenizerDefinition definition{.tokens = {"<unk>", "[MASK]"},
                                           .added = {{"<unk>"}, {"[MASK]"}}};
  for (int i = 0; i < 1000; ++i) definition.tokens.push_back(std::to_string(i));
  return text::WordTokenizer(definition);
}

// The passages, with a bar after each.
std::string passages_of(const std::string& name, const std::string& content, bool completes_lines) {
  const testing::Scratch folder;
  std::string passages;
  read_corpus({folder.write(name, content)}, {.completes_lines = completes_lines},
              [&](std::string_view passage) { passages.append(passage).append("|"); });
  return passages;
}

TEST(Windows, EveryTokenIsNewInExactlyOne) {
  for (std::int64_t tokens = 0; tokens < 20; ++tokens) {
    for (std::int64_t stride = 1; stride <= 5; ++stride) {
      const Windows windows{tokens, 5, stride};
      std::int64_t covered = 0;
      for (std::int64_t i = 0; i < windows.count(); ++i) {
        const Window window = windows.at(i);
        ASSERT_EQ(window.first_new, covered);
        ASSERT_GT(window.end, covered);
        ASSERT_LE(window.end - window.begin, 5);
        covered = window.end;
      }
      ASSERT_EQ(covered, tokens);
    }
  }
}

TEST(Masking, TakesItsShareInTheRightProportionsAndNoSpecialToken) {
  const text::WordTokenizer tokenizer = numbered_words();
  const Masking masking(tokenizer, kMask, 0.15);
  text::TokenIds original(110, kFirstWord);
  std::fill_n(original.begin(), 10, 0);
  double masked = 0;
  double kept = 0;
  std::vector<int> times_chosen(original.size());
  for (int draw = 0; draw < 2000; ++draw) {
    text::TokenIds ids = original;
    const std::vector<HiddenToken> hidden = masking.apply(ids, RandomKey(draw));
    ASSERT_EQ(hidden.size(), 15);
    for (const auto& [position, id] : hidden) {
      ++times_chosen[position];
      masked += ids[position] == kMask ? 1 : 0;
      kept += ids[position] == id ? 1 : 0;
      ASSERT_GE(ids[position], kMask);
      ids[position] = id;
    }
    ASSERT_EQ(ids, original);
  }
  EXPECT_NEAR(masked / 30000, 0.8, 0.01);
  EXPECT_NEAR(kept / 30000, 0.1, 0.01);
  for (std::size_t i = 0; i < original.size(); ++i)
    EXPECT_NEAR(times_chosen[i], i < 10 ? 0 : 300, i < 10 ? 0 : 70) << i;
}

TEST(Masking, TakesOneOfAShortTextAndNoneOfSpecialTokens) {
  const text::WordTokenizer tokenizer = numbered_words();
  const Masking masking(tokenizer, kMask, 0.15);
  EXPECT_EQ(masking.count({0, kFirstWord, 0}), 1);
  text::TokenIds special{0, 0};
  EXPECT_TRUE(masking.apply(special, RandomKey()).empty());
}

TEST(Corpus, LinesEndInLfAndAreCompletedOnlyIfAsked) {
  EXPECT_EQ(passages_of("a.txt",
                        "\xef\xbb\xbf"
                        "a\r\n\r\nb",
                        false),
            "a\n\nb|");
  EXPECT_EQ(passages_of("a.txt", "a\rb", true), "a\nb\n|");
  EXPECT_EQ(passages_of("a.txt", "", true), "");
  EXPECT_EQ(passages_of("a.jsonl",
                        R"({"text": "a\n"})"
                        "\n"
                        R"({"text": ""})",
                        true),
            "a\n|\n|");
}

TEST(Corpus, ALongLineIsCutBeforeSpacesAndAnEndlessWordAnywhere) {
  std::string line;
  for (int i = 0; i < 50'000; ++i) line += "caf\xc3\xa9  ";
  const std::string passages = passages_of("a.txt", line, false);
  EXPECT_EQ(replace_all(passages, "|", ""), line);
  EXPECT_EQ(split(passages, "\xa9|  ").size() + 1, split(passages, "|").size());
  EXPECT_GT(split(passages, "|").size(), 10);

  const std::string word = replace_all(std::string(1'500'000, 'x'), "x", "\xe4\xb8\xad");
  const std::string pieces = passages_of("a.txt", word, false);
  EXPECT_EQ(replace_all(pieces, "|", ""), word);
  EXPECT_GT(split(pieces, "|").size(), 4);
}

TEST(Corpus, BadUtf8IsNamedWithItsLine) {
  const std::string text = replace_all(std::string(30'000, 'x'), "x", "a b\n") + "déjà caf\xe9\n";
  EXPECT_THAT(testing::message_of([&] { passages_of("a.txt", text, true); }),
              HasSubstr("a.txt:30001: not valid UTF-8"));
}

}  // namespace
}  // namespace nlptrain::data
