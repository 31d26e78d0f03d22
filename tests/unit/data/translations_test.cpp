#include "nlptrain/data/translations.h"

#include <gmock/gmock.h>

#include "support/scratch.h"

namespace nlptrain::data {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::Scratch;

// Each pair as "source > target".
std::vector<std::string> read_pairs(const SplitSource& split,
                                    const TranslationColumns& columns = {},
                                    bool needs_target = true) {
  std::vector<std::string> pairs;
  const PairFormat format =
      translation_format(columns, needs_target ? Role::Need::kAnswer : Role::Need::kOptional);
  read_pairs(list_pair_files(split, format), format, {}, [&](const TextPair& pair) {
    pairs.push_back(pair.source.get<std::string>() + " > " + pair.target.get<std::string>());
    return true;
  });
  return pairs;
}

TEST(Translations, AlignedLinesKeepBlanksAndTabs) {
  const Scratch scratch;
  EXPECT_THAT(read_pairs({scratch.write("a.en", "one\n\nthree\n\n"),
                          scratch.write("a.de", "eins\r\nzwei\r\nd\trei")}),
              ElementsAre("one > eins", " > zwei", "three > d\trei"));
}

TEST(Translations, FilesOfUnequalLengthAreRefusedWithBothCounts) {
  const Scratch scratch;
  const SplitSource split{scratch.write("a.en", "1\n2\n3\n"), scratch.write("a.de", "1\n2\n")};
  EXPECT_THAT(message_of([&] { read_pairs(split); }),
              HasSubstr("a.en has 3 lines but " + split.target + " has 2"));
}

TEST(Translations, RecordsHaveColumnsOrLanguages) {
  const Scratch scratch;
  EXPECT_THAT(read_pairs({scratch.write("a.csv", "Target,Source\nja,yes\n")}),
              ElementsAre("yes > ja"));
  EXPECT_THAT(read_pairs({scratch.write("a.jsonl", R"({"text": "yes", "translation": "ja"})")}),
              ElementsAre("yes > ja"));
  const SplitSource nested{
      scratch.write("b.jsonl", R"({"translation": {"de": "ja", "en": "yes"}})")};
  EXPECT_THAT(read_pairs(nested, {"en", "de"}), ElementsAre("yes > ja"));
  EXPECT_THAT(read_pairs(nested, {"de", "en"}), ElementsAre("ja > yes"));
  EXPECT_THAT(read_pairs(nested, {"en", "fr"}, /*needs_target=*/false), ElementsAre("yes > "));
}

TEST(Translations, AMissingOrWrongColumnIsNamedWithItsKey) {
  const Scratch scratch;
  const SplitSource nested{scratch.write("a.jsonl", R"({"translation": {"de": 7, "en": "yes"}})")};
  EXPECT_THAT(message_of([&] { read_pairs(nested); }),
              HasSubstr("a.jsonl:1: no column \"source\" among: de, en; data.source_column"));
  EXPECT_THAT(message_of([&] { read_pairs(nested, {"en", "fr"}); }),
              HasSubstr("data.target_column"));
  EXPECT_THAT(message_of([&] { read_pairs(nested, {"en", "de"}); }),
              HasSubstr("a.jsonl:1: \"de\" must be text, got 7"));
}

}  // namespace
}  // namespace nlptrain::data
