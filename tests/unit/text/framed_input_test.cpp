#include "nlptrain/text/framed_input.h"

#include <gmock/gmock.h>

#include "nlptrain/text/wordpiece.h"
#include "tokenizer_folders.h"

namespace nlptrain::text {
namespace {

using ::testing::HasSubstr;
using testing::message_of;

// Such as "[CLS] a [SEP] | b [SEP] ...": the bar ends segment 0, and the dots mean truncation.
std::string framed(const Tokenizer& tokenizer, const std::vector<std::string>& texts,
                   std::size_t max_length) {
  const FramedInput input = frame_texts(tokenizer, texts, max_length);
  std::string shown;
  for (std::int32_t at = 0; at < std::ssize(input.ids); ++at) {
    if (at == input.first_segment) shown += " |";
    shown += (at == 0 ? "" : " ") + tokenizer.token(input.ids[at]);
  }
  return input.truncated ? shown + " ..." : shown;
}

std::string framed(const std::vector<std::string>& texts, std::size_t max_length) {
  return framed(WordPiece({.tokens = {"[UNK]", "[CLS]", "[SEP]", "a", "b", "##a"},
                           .added = {{.content = "[SEP]"}}}),
                texts, max_length);
}

TEST(FramedInput, OneTextLosesItsEnd) {
  EXPECT_EQ(framed({"a b"}, 4), "[CLS] a b [SEP]");
  EXPECT_EQ(framed({"a b a"}, 4), "[CLS] a b [SEP] ...");
}

TEST(FramedInput, AnEmptySecondTextStillMakesAPair) {
  EXPECT_EQ(framed({"a", ""}, 4), "[CLS] a [SEP] | [SEP]");
}

TEST(FramedInput, TheLongerTextGivesWayFirst) {
  EXPECT_EQ(framed({"a a a", "b"}, 7), "[CLS] a a a [SEP] | b [SEP]");
  EXPECT_EQ(framed({"a a a a", "b"}, 7), "[CLS] a a a [SEP] | b [SEP] ...");
  EXPECT_EQ(framed({"a", "b b b b"}, 7), "[CLS] a [SEP] | b b b [SEP] ...");
  EXPECT_EQ(framed({"a a a a a", "b b b"}, 7), "[CLS] a a [SEP] | b b [SEP] ...");
}

TEST(FramedInput, TheOddTokenGoesToTheTextThatIsLongerAsFarAsItIsRead) {
  const std::string first_wins = "[CLS] a a [SEP] | b [SEP] ...";
  const std::string second_wins = "[CLS] a [SEP] | b b [SEP] ...";
  EXPECT_EQ(framed({"a a a a", "b b b"}, 6), first_wins);
  EXPECT_EQ(framed({"a a a", "b b b"}, 6), second_wins);
  EXPECT_EQ(framed({"a a a a a a a a", "b b b b b b"}, 6), second_wins);
  EXPECT_EQ(framed({"a a a a a aa", "b b b b b b b b"}, 6), first_wins);
  EXPECT_EQ(framed({"a a a a a [SEP] a", "b b b b b b b b"}, 6), first_wins);
}

TEST(FramedInput, ATokenizerWithoutFramingFillsTheLengthWithText) {
  const Tokenizer tokenizer = byte_level();
  EXPECT_EQ(framed(tokenizer, {"a", "b"}, 2), "a b");
  EXPECT_EQ(framed(tokenizer, {"", "b."}, 2), "b .");
  EXPECT_EQ(framed(tokenizer, {"", "b.b"}, 2), "b . ...");
}

TEST(FramedInput, RefusesALengthThatTheFramingFills) {
  EXPECT_THAT(message_of([] { framed({"a", "b"}, 3); }), HasSubstr("leaves no room for text"));
}

}  // namespace
}  // namespace nlptrain::text
