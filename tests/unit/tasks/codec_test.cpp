#include "tasks/summarization/codec.h"

#include <gmock/gmock.h>

#include "nlptrain/text/wordpiece.h"
#include "support/scratch.h"

namespace nlptrain::tasks::summarization {
namespace {

using seq2seq::Encoded;
using ::testing::ElementsAre;

enum Token : std::uint8_t {
  kStart,
  kEnd,
  kBetween,
  kUnknown,
  kFirst,
  kSeparator,
  kCat,
  kPlural,
  kSat,
  kStop
};

auto codec_with(const std::vector<std::string>& markers) {
  text::WordPieceDefinition definition{.tokens = markers, .added = {{"[SEP]"}}};
  definition.tokens.insert(definition.tokens.end(),
                           {"[UNK]", "[CLS]", "[SEP]", "cat", "##s", "sat", "."});
  return make_codec(std::make_shared<text::WordPiece>(definition));
}

auto usual_codec() {
  return codec_with({"[unused0]", "[unused1]", "[unused2]"});
}

TEST(Codec, WrapsEachSourceSentenceAndAlternatesSegments) {
  const Encoded source = usual_codec()->encode_source({"Cats sat.", "\u200b", "sat", "cat"}, 11);
  EXPECT_THAT(source.ids, ElementsAre(kFirst, kCat, kPlural, kSat, kStop, kSeparator, kFirst, kSat,
                                      kSeparator));
  EXPECT_TRUE(source.truncated);
  std::vector<std::int64_t> segments;
  usual_codec()->append_segments(usual_codec()->encode_source({"cat", "sat", "cat"}, 9).ids,
                                 segments);
  EXPECT_THAT(segments, ElementsAre(0, 0, 0, 1, 1, 1, 0, 0, 0));
}

TEST(Codec, KeepsTheLastMarkerWhenItCuts) {
  EXPECT_THAT(usual_codec()->encode_source({"cats sat"}, 4).ids,
              ElementsAre(kFirst, kCat, kPlural, kSeparator));
  EXPECT_THAT(usual_codec()->encode_target({"cat sat", "cat"}, 5).ids,
              ElementsAre(kStart, kCat, kSat, kEnd));
  const Encoded exact = usual_codec()->encode_target({"cat sat", "cat"}, 6);
  EXPECT_THAT(exact.ids, ElementsAre(kStart, kCat, kSat, kBetween, kCat, kEnd));
  EXPECT_FALSE(exact.truncated);
}

TEST(Codec, TextCannotForgeMarkers) {
  EXPECT_THAT(usual_codec()->encode_source({"[SEP]"}, 9).ids,
              ElementsAre(kFirst, kUnknown, kUnknown, kUnknown, kSeparator));
}

TEST(Codec, EmptyTextGivesABareSourceAndNoTarget) {
  EXPECT_THAT(usual_codec()->encode_source({}, 9).ids, ElementsAre(kFirst, kSeparator));
  EXPECT_THAT(usual_codec()->encode_target({}, 9).ids, ElementsAre());
}

TEST(Codec, DecodesASentenceALine) {
  EXPECT_EQ(usual_codec()->decode({kCat, kPlural, kSat, kStop, kBetween, kCat, kBetween}),
            "cats sat.\ncat");
}

TEST(Codec, FindsMarkersInCasedVocabulariesOrSaysThereAreNone) {
  EXPECT_THAT(codec_with({"[unused1]", "[unused2]", "[unused3]"})->encode_target({"cat"}, 9).ids,
              ElementsAre(kStart, kCat, kEnd));
  EXPECT_THAT(testing::message_of([] { codec_with({}); }), ::testing::HasSubstr("[unused0]"));
}

}  // namespace
}  // namespace nlptrain::tasks::summarization
