#include "nlptrain/metrics/bleu.h"

#include <gmock/gmock.h>

#include <cmath>

namespace nlptrain::metrics {
namespace {

double bleu_of(std::string_view prediction, std::string_view reference) {
  CorpusBleu bleu;
  bleu.add(prediction, reference);
  return bleu.scores()["bleu"];
}

TEST(Bleu, CutsPunctuationButNotNumbersOrWords) {
  EXPECT_THAT(bleu_words("It's 3.5-fold, (well-known) &amp; 1,000."),
              ::testing::ElementsAre("It's", "3.5", "-", "fold", ",", "(", "well-known", ")", "&",
                                     "1,000", "."));
}

TEST(Bleu, PenalisesBrevityAndSmoothsLengthsWithNoMatch) {
  EXPECT_DOUBLE_EQ(bleu_of("a b c d", "a b c d"), 100);
  EXPECT_DOUBLE_EQ(bleu_of("a b c d", "a b c d e f"), 100 * std::exp(-0.5));
  EXPECT_DOUBLE_EQ(bleu_of("a b x c", "a b y c"),
                   100 * std::pow(3.0 / 4 * 1 / 3 * 0.5 / 2 * 0.25, 0.25));
}

TEST(Bleu, IsZeroWithNothingToCount) {
  EXPECT_EQ(bleu_of("", "a b c d"), 0);
  EXPECT_EQ(bleu_of("a b c", "a b c"), 0);
  EXPECT_EQ(bleu_of("a b c d", ""), 0);
}

}  // namespace
}  // namespace nlptrain::metrics
