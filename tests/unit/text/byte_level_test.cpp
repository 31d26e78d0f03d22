#include <gmock/gmock.h>

#include <limits>

#include "nlptrain/core/strings.h"
#include "nlptrain/text/byte_level_bpe.h"
#include "nlptrain/text/byte_level_words.h"
#include "support/scratch.h"

namespace nlptrain::text {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

std::vector<std::string> words_in(std::string_view text, bool add_prefix_space = false,
                                  std::size_t enough_bytes = kNoLimit) {
  std::vector<std::string> words;
  for_each_byte_level_word(text, add_prefix_space, enough_bytes, [&](std::string_view word) {
    words.emplace_back(word);
    return true;
  });
  return words;
}

// A byte's id is its value. The merged tokens follow, and then the added ones.
ByteLevelBpe tokenizer_with(const std::vector<std::pair<std::string, std::string>>& merges,
                            const std::vector<AddedToken>& added = {}) {
  ByteLevelDefinition definition{{.added = added}, merges};
  for (int byte = 0; byte < 256; ++byte) definition.tokens.push_back(byte_token(byte));
  for (const auto& [left, right] : merges) definition.tokens.push_back(left + right);
  for (const AddedToken& token : added) definition.tokens.push_back(token.content);
  return ByteLevelBpe(definition);
}

std::string pieces(const Tokenizer& tokenizer, const TokenIds& ids) {
  std::vector<std::string> tokens;
  for (const TokenId id : ids) tokens.push_back(tokenizer.token(id));
  return join(tokens, " ");
}

std::string encoded(const Tokenizer& tokenizer, std::string_view text) {
  return pieces(tokenizer, tokenizer.encode(text));
}

TEST(ByteLevelWords, ASpaceStaysWithTheWordAfterIt) {
  EXPECT_THAT(words_in("We'll pay   $35b, I'M\n\nsûre  "),
              ElementsAre("We", "'ll", " pay", "  ", " $", "35", "b", ",", " I", "'", "M", "\n",
                          "\n", "sûre", "  "));
}

TEST(ByteLevelWords, APrefixSpaceIsAddedOnlyWhereThereIsNone) {
  EXPECT_THAT(words_in("a", true), ElementsAre(" a"));
  EXPECT_THAT(words_in(" a", true), ElementsAre(" a"));
  EXPECT_THAT(words_in("", true), ElementsAre());
}

TEST(ByteLevelWords, BrokenBytesAreReplaced) {
  EXPECT_THAT(words_in("x\xffy\xe4\xb8"), ElementsAre("x", "\ufffd", "y", "\ufffd"));
}

TEST(ByteLevelWords, WordsDoNotDependOnWhereAWindowEnds) {
  for (std::size_t length = 4080; length < 4100; ++length) {
    const std::string start(length, 'x');
    EXPECT_THAT(words_in(start + "'ll   中文"), ElementsAre(start, "'ll", "  ", " 中文"));
  }
}

TEST(ByteLevelWords, AnEnormousWordIsGivenInPartAndIsTheLast) {
  const auto words = words_in("a " + std::string(1'000'000, 'b') + " c", false, 5000);
  ASSERT_EQ(words.size(), 2);
  EXPECT_GT(words[1].size(), 5000);
  EXPECT_LT(words[1].size(), 20'000);
}

TEST(ByteLevelBpe, InvisibleBytesAreSpeltFromU0100On) {
  EXPECT_EQ(encoded(tokenizer_with({}), std::string("\0\n a\x7f\u00ad", 7)), "Ā Ċ Ġ a ġ Â Ń");
}

TEST(ByteLevelBpe, MergesTheBestPairFirstAndOfEqualsTheLeftmost) {
  const auto tokenizer = tokenizer_with({{"b", "c"}, {"a", "b"}, {"a", "a"}, {"bc", "ab"}});
  EXPECT_EQ(encoded(tokenizer, "abc"), "a bc");
  EXPECT_EQ(encoded(tokenizer, "aaa"), "aa a");
  EXPECT_EQ(encoded(tokenizer, "abcab"), "a bcab");
}

TEST(ByteLevelBpe, NeverMergesAcrossWords) {
  EXPECT_EQ(encoded(tokenizer_with({{"a", "Ġ"}, {"Ġ", "a"}}), "a a"), "a Ġa");
}

TEST(ByteLevelBpe, AddedTokensSwallowTheSpaceThatTheyAskFor) {
  const auto tokenizer =
      tokenizer_with({}, {{.content = "<l>", .lstrip = true}, {.content = "<r>", .rstrip = true}});
  EXPECT_EQ(encoded(tokenizer, "a \u3000<l> b <r>\u00a0\tc"), "a <l> Ġ b Ġ <r> c");
}

TEST(ByteLevelBpe, PlainTextSpellsAddedWordsButNotSpecialTokens) {
  const auto tokenizer =
      tokenizer_with({}, {{.content = "<s>"}, {.content = "new", .special = false}});
  TokenIds ids;
  EXPECT_TRUE(tokenizer.append_plain("<s>new", 4, ids));
  EXPECT_TRUE(tokenizer.append("<s>new", 6, ids));
  EXPECT_EQ(pieces(tokenizer, ids), "< s > new <s> new");
  EXPECT_TRUE(tokenizer.is_special(256));
  EXPECT_FALSE(tokenizer.is_special(257));
}

TEST(ByteLevelBpe, RefusesAddedTokensThatCompeteForText) {
  const auto error_with = [](const AddedToken& token, const char* word) {
    return message_of([&] {
      tokenizer_with({}, {token, {.content = word, .special = false, .normalised = true}});
    });
  };
  EXPECT_THAT(error_with({.content = "<s>"}, "a<"), HasSubstr(R"("<s>" and "a<" can overlap)"));
  EXPECT_THAT(error_with({.content = "<s>", .lstrip = true}, "\n"), HasSubstr("can overlap"));
  EXPECT_THAT(error_with({.content = "<s>", .rstrip = true}, " a"), HasSubstr("can overlap"));
}

TEST(ByteLevelBpe, DecodesToValidText) {
  const auto tokenizer = tokenizer_with({{"Ġ", "a"}}, {{.content = "<é>"}});
  const std::string text = "é a\n😀<é>";
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(text)), text);
  EXPECT_EQ(tokenizer.decode({0xf0, 0x9f, 0x98, 'x', 0x80, 0xed, 0xa0}),
            "\ufffdx\ufffd\ufffd\ufffd");
}

TEST(ByteLevelBpe, EncodesAMillionCharacterWordWholeOrUpToALimit) {
  const auto tokenizer = tokenizer_with({{"a", "a"}, {"aa", "aa"}});
  const std::string word(1'000'000, 'a');
  EXPECT_EQ(tokenizer.encode(word), TokenIds(250'000, 257));
  EXPECT_EQ(tokenizer.encode(std::string(1'000'000, ' ') + "x").size(), 1'000'001);
  TokenIds ids;
  EXPECT_FALSE(tokenizer.append(word, 3, ids));
  EXPECT_EQ(ids, TokenIds(3, 257));
}

TEST(ByteLevelBpe, StopsReadingATextOfOnlyAddedTokens) {
  const auto tokenizer = tokenizer_with({}, {{.content = "<>"}});
  TokenIds ids;
  tokenizer.append_past(replace_all(std::string(200'000, '.'), ".", "<>"), 3, ids);
  EXPECT_GT(ids.size(), 3);
  EXPECT_LT(ids.size(), 100'000);
}

}  // namespace
}  // namespace nlptrain::text
