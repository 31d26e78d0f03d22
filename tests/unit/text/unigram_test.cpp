#include "nlptrain/text/unigram.h"

#include <gmock/gmock.h>

#include "nlptrain/text/tokenizer_files.h"
#include "support/properties.h"
#include "support/scratch.h"

namespace nlptrain::text {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;

enum Piece : std::uint8_t { kPad, kEnd, kUnknown, kMark, kA, kB, kMarkA, kAb, kStop };

UnigramDefinition definition() {
  return {{.tokens = {"<pad>", "</s>", "<unk>", "\u2581", "a", "b", "\u2581a", "ab", "."},
           .added = {{"<pad>"}, {"</s>"}, {"<unk>"}},
           .framing = {.between = {kEnd}, .after = {kEnd}},
           .roles = {{"pad_token", "<pad>"}, {"eos_token", "</s>"}, {"unk_token", "<unk>"}}},
          {0, 0, 0, -1, -3, -5, -2, -2.5, -1},
          kUnknown};
}

TEST(Unigram, TakesTheLikeliestCutAndNotTheGreedyOne) {
  EXPECT_THAT(Unigram(definition()).encode(" ab \t a"), ElementsAre(kMark, kAb, kMarkA, kEnd));
}

TEST(Unigram, JoinsUnknownCharactersAndStrayBytesWithinAWord) {
  EXPECT_THAT(Unigram(definition())
                  .encode("a\u4e2d\xff"
                          "b x"),
              ElementsAre(kMarkA, kUnknown, kB, kMark, kUnknown, kEnd));
}

TEST(Unigram, PlainTextCannotSpellASpecialToken) {
  TokenIds ids;
  EXPECT_TRUE(Unigram(definition()).append_plain("a</s>", 9, ids));
  EXPECT_THAT(ids, ElementsAre(kMarkA, kUnknown));
}

TEST(Unigram, StopsWithinAMillionCharacterWord) {
  TokenIds ids;
  EXPECT_FALSE(Unigram(definition()).append(std::string(1'000'000, 'b'), 3, ids));
  EXPECT_THAT(ids, ElementsAre(kMark, kB, kB));
}

TEST(Unigram, TidiesSpacesOnlyIfItsSettingsSaySo) {
  const TokenIds ids{kMarkA, kB, kMarkA, kMark, kStop};
  UnigramDefinition tidy = definition();
  tidy.cleans_spaces = true;
  const std::string decoded = Unigram(tidy).decode(ids);
  EXPECT_EQ(Unigram(definition()).tidy(decoded), "ab a .");
  EXPECT_EQ(Unigram(tidy).tidy(decoded), "ab a.");
}

TEST(Unigram, IsTheSameAfterSavingWithAMapOfAnyLength) {
  for (const char* replacements : {"", "a", "ab"}) {
    UnigramDefinition mapped = definition();
    mapped.character_map = std::string("\4\0\0\0\0\0\0\0", 8) + replacements;
    const Scratch scratch;
    const Unigram original(mapped);
    original.save(scratch.path(), {});
    EXPECT_EQ(load_tokenizer(scratch.path())->fingerprint(), original.fingerprint());
  }
}

TEST(Unigram, RefusesWhatItWouldTokeniseOtherwise) {
  const auto error_in = [](const char* name, const std::string& content) {
    const Scratch scratch;
    return message_of([&] { load_tokenizer(scratch.write(name, content)); });
  };
  const std::string model = R"("model": {"type": "Unigram", "unk_id": 0, "vocab": [["a", 0]]}})";
  EXPECT_THAT(error_in("tokenizer.json", "{" + model), HasSubstr("only with the steps of T5"));
  EXPECT_THAT(
      error_in(
          "tokenizer.json",
          R"({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "!!!!"}, )" + model),
      HasSubstr("precompiled_charsmap is damaged"));
  EXPECT_THAT(error_in("spiece.model", "version https://git-lfs"),
              HasSubstr("spiece.model: not a SentencePiece model"));
  EXPECT_THAT(error_in("spiece.model", "\x12\x02\x18\x02"),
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
    std::string normalised;
    CharacterMap(compiled + "xyz").normalise("\1\2\3!", [&](std::string_view part) {
      normalised += part;
      return true;
    });
    EXPECT_TRUE(normalised.ends_with('!'));
  });
}

}  // namespace
}  // namespace nlptrain::text
