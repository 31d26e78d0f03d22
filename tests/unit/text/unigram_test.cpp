#include <gmock/gmock.h>

#include "sentencepiece_files.h"
#include "support/properties.h"
#include "tokenizer_folders.h"

namespace nlptrain::text {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Scratch;

enum Piece : std::uint8_t { kPad, kEnd, kUnknown, kMark, kA, kB, kMarkA, kAb, kStop };

Files t5_form(const std::string& patch = "{}", bool cleans_spaces = false) {
  const Json config = {{"tokenizer_class", "T5Tokenizer"},
                       {"extra_ids", 0},
                       {"clean_up_tokenization_spaces", cleans_spaces}};
  return patched(Json::parse(R"({"model": {"type": "Unigram", "unk_id": 2, "vocab": [
                   ["<pad>", 0], ["</s>", 0], ["<unk>", 0], ["\u2581", -1], ["a", -3], ["b", -5],
                   ["\u2581a", -2], ["ab", -2.5], [".", -1]]}})"),
                 patch, {{"tokenizer_config.json", config.dump()}});
}

Tokenizer unigram() {
  return *load(t5_form());
}

// SentencePiece's own file, with the pieces `<unk>` and `!`.
Files with_character_map(const std::string& compiled) {
  return {{"spiece.model", sentencepiece_file({"<unk>", "!"}, compiled)},
          {"tokenizer_config.json", R"({"extra_ids": 0})"}};
}

TEST(Unigram, TakesTheLikeliestCutAndNotTheGreedyOne) {
  EXPECT_THAT(unigram().encode(" ab \t a"), ElementsAre(kMark, kAb, kMarkA, kEnd));
}

TEST(Unigram, JoinsUnknownCharactersAndStrayBytesWithinAWord) {
  EXPECT_THAT(unigram().encode("a\u4e2d\xff"
                               "b x"),
              ElementsAre(kMarkA, kUnknown, kB, kMark, kUnknown, kEnd));
}

TEST(Unigram, PlainTextCannotSpellASpecialToken) {
  TokenIds ids;
  EXPECT_TRUE(unigram().append_plain("a</s>", 9, ids));
  EXPECT_THAT(ids, ElementsAre(kMarkA, kUnknown));
}

TEST(Unigram, StopsWithinAMillionCharacterWord) {
  TokenIds ids;
  EXPECT_FALSE(unigram().append(std::string(1'000'000, 'b'), 3, ids));
  EXPECT_THAT(ids, ElementsAre(kMark, kB, kB));
}

TEST(Unigram, TidiesSpacesOnlyIfItsSettingsSaySo) {
  const TokenIds ids{kMarkA, kB, kMarkA, kMark, kStop};
  const std::string decoded = unigram().decode(ids);
  EXPECT_EQ(unigram().tidy(decoded), "ab a .");
  EXPECT_EQ(load(t5_form("{}", /*cleans_spaces=*/true))->tidy(decoded), "ab a.");
}

TEST(Unigram, ATokenWithoutTheMarkContinuesAWord) {
  for (const TokenId id : {kA, kAb, kStop}) EXPECT_TRUE(unigram().continues_word(id)) << id;
  for (const TokenId id : {kMark, kMarkA, kEnd}) EXPECT_FALSE(unigram().continues_word(id)) << id;
}

TEST(Unigram, IsTheSameAfterSavingWithAMapOfAnyLength) {
  for (const char* replacements : {"", "a", "ab"}) {
    const Files files = with_character_map(std::string("\4\0\0\0\0\0\0\0", 8) + replacements);
    const Scratch scratch;
    const auto original = load(files);
    original->save(scratch.path(), {});
    EXPECT_EQ(load_tokenizer(scratch / "tokenizer.json")->fingerprint(), original->fingerprint());
    EXPECT_EQ(read_file(scratch / "spiece.model"), files.at("spiece.model"));
  }
}

TEST(Unigram, DamagedFilesAndOtherKindsAreRefused) {
  EXPECT_THAT(error_in(t5_form(
                  R"({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "!!!!"}})")),
              HasSubstr("precompiled_charsmap is damaged"));
  EXPECT_THAT(error_in(t5_form(R"({"model": {"unk_id": null}})")),
              HasSubstr("Unigram without an unk_id"));
  EXPECT_THAT(error_in({{"spiece.model", "version https://git-lfs"}}),
              HasSubstr("spiece.model: not a SentencePiece model"));
  EXPECT_THAT(error_in({{"spiece.model", "\x12\x02\x18\x02"}}),
              HasSubstr("only SentencePiece's unigram"));
}

// Under the sanitizers, this shows that a trie of any bytes is read within its bounds.
TEST(CharacterMapProperty, AnyTrieGivesSomeText) {
  testing::for_random_cases(200, [](testing::Draws& draw) {
    std::string compiled("\0\1\0\0", 4);
    for (int node = 0; node < 64; ++node) {
      compiled +=
          {static_cast<char>(draw.between(0, 3)), static_cast<char>(draw.between(0, 15)), 0, 0};
    }
    const auto tokenizer = load(with_character_map(compiled + "xyz"));
    EXPECT_THAT(encoded(*tokenizer, "\1\2\3!"), ::testing::EndsWith("! </s>"));
  });
}

}  // namespace
}  // namespace nlptrain::text
