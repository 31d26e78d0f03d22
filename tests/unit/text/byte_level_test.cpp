#include <gmock/gmock.h>

#include "tokenizer_folders.h"

namespace nlptrain::text {
namespace {

// Each word is one token.
Tokenizer gpt2_words() {
  return *load(patched(byte_level_json(), R"({"model": {"type": "WordLevel", "unk_token": "?"}})"));
}

TEST(ByteLevelWords, ASpaceStaysWithTheWordAfterIt) {
  EXPECT_EQ(sources_of(gpt2_words(), "We'll pay   $35b, I'M\n\nsûre  "),
            "We|'ll| pay|  | $|35|b|,| I|'|M|\n|\n|sûre|  ");
}

TEST(ByteLevelWords, APrefixSpaceIsAddedOnlyWhereThereIsNone) {
  const auto tokenizer = byte_level({}, {}, R"({"pre_tokenizer": {"add_prefix_space": true}})");
  EXPECT_EQ(encoded(tokenizer, "a"), "Ġ a");
  EXPECT_EQ(encoded(tokenizer, " a"), "Ġ a");
  EXPECT_EQ(encoded(tokenizer, ""), "");
}

TEST(ByteLevelWords, BrokenBytesAreReplaced) {
  const std::string text = "x\xffy\xe4\xb8";
  EXPECT_EQ(sources_of(gpt2_words(), text), "x|\xff|y|\xe4\xb8");
  EXPECT_EQ(byte_level().encode(text), byte_level().encode("x\ufffdy\ufffd"));
}

TEST(ByteLevelBpe, InvisibleBytesAreSpeltFromU0100On) {
  EXPECT_EQ(encoded(byte_level(), std::string("\0\n a\x7f\u00ad", 7)), "Ā Ċ Ġ a ġ Â Ń");
}

TEST(ByteLevelBpe, MergesTheBestPairFirstAndOfEqualsTheLeftmost) {
  const auto tokenizer = byte_level({{"b", "c"}, {"a", "b"}, {"a", "a"}, {"bc", "ab"}});
  EXPECT_EQ(encoded(tokenizer, "abc"), "a bc");
  EXPECT_EQ(encoded(tokenizer, "aaa"), "aa a");
  EXPECT_EQ(encoded(tokenizer, "abcab"), "a bcab");
}

TEST(ByteLevelBpe, NeverMergesAcrossWords) {
  EXPECT_EQ(encoded(byte_level({{"a", "Ġ"}, {"Ġ", "a"}}), "a a"), "a Ġa");
}

TEST(ByteLevelBpe, AddedTokensSwallowTheSpaceThatTheyAskFor) {
  const auto tokenizer =
      byte_level({}, {{.content = "<l>", .lstrip = true}, {.content = "<r>", .rstrip = true}});
  EXPECT_EQ(encoded(tokenizer, "a \u3000<l> b <r>\u00a0\tc"), "a <l> Ġ b Ġ <r> c");
}

TEST(ByteLevelBpe, PlainTextSpellsAddedWordsButNotSpecialTokens) {
  const auto tokenizer = byte_level({}, {{.content = "<s>"}, {.content = "new", .special = false}});
  TokenIds ids;
  EXPECT_TRUE(tokenizer.append_plain("<s>new", 4, ids));
  EXPECT_TRUE(tokenizer.append("<s>new", 6, ids));
  EXPECT_EQ(spelt(tokenizer, ids), "< s > new <s> new");
  EXPECT_TRUE(tokenizer.is_special(256));
  EXPECT_FALSE(tokenizer.is_special(257));
}

TEST(ByteLevelBpe, AddedTokensThatAreNotNormalisedAreFoundFirst) {
  const auto tokenizer =
      byte_level({}, {{.content = "<s>"}, {.content = "a<", .special = false, .normalised = true}});
  EXPECT_EQ(encoded(tokenizer, "a<s>a<"), "a <s> a<");
}

TEST(ByteLevelBpe, ATokenWithoutALeadingSpaceContinuesAWord) {
  const auto tokenizer = byte_level({{"Ġ", "a"}}, {{.content = "<s>"}});
  for (const char* token : {"a", ".", "Ã"})
    EXPECT_TRUE(tokenizer.continues_word(tokenizer.find(token).value_or(-1))) << token;
  for (const char* token : {"Ġa", "Ġ", "Ċ", "<s>"})
    EXPECT_FALSE(tokenizer.continues_word(tokenizer.find(token).value_or(-1))) << token;
}

TEST(ByteLevelBpe, DecodesToValidText) {
  const auto tokenizer = byte_level({{"Ġ", "a"}}, {{.content = "<é>"}});
  const std::string text = "é a\n😀<é>";
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(text)), text);
  EXPECT_EQ(tokenizer.decode({0xf0, 0x9f, 0x98, 'x', 0x80, 0xed, 0xa0}),
            "\ufffdx\ufffd\ufffd\ufffd");
}

TEST(ByteLevelBpe, EncodesAMillionCharacterWordWholeOrUpToALimit) {
  const auto tokenizer = byte_level({{"a", "a"}, {"aa", "aa"}});
  const std::string word(1'000'000, 'a');
  EXPECT_EQ(tokenizer.encode(word), TokenIds(250'000, 257));
  EXPECT_EQ(tokenizer.encode(std::string(1'000'000, ' ') + "x").size(), 1'000'001);
  TokenIds ids;
  EXPECT_FALSE(tokenizer.append(word, 3, ids));
  EXPECT_EQ(ids, TokenIds(3, 257));
}

TEST(ByteLevelBpe, StopsReadingATextOfOnlyAddedTokens) {
  const auto tokenizer = byte_level({}, {{.content = "<>"}});
  TokenIds ids;
  tokenizer.append_past(replace_all(std::string(200'000, '.'), ".", "<>"), 3, ids);
  EXPECT_GT(ids.size(), 3);
  EXPECT_LT(ids.size(), 100'000);
}

TEST(ByteLevel, BartsModelTypeAloneGivesRobertasFraming) {
  const auto bart =
      load(patched(byte_level_json(), "{}", {{"config.json", R"({"model_type": "bart"})"}}));
  EXPECT_EQ(encoded(*bart, "a"), "<s> a </s>");
  EXPECT_EQ(spelt(*bart, bart->framing().between), "</s> </s>");
  EXPECT_FALSE(bart->framing().has_segments);
}

}  // namespace
}  // namespace nlptrain::text
