#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "nlptrain/core/error.h"
#include "nlptrain/metrics/confusion.h"
#include "nlptrain/metrics/correlation.h"

namespace nlptrain::metrics {
namespace {

using Matrix = std::vector<std::vector<std::int64_t>>;
using Series = std::vector<double>;

Confusion confusion_of(const Matrix& counts) {
  Confusion confusion(counts.size());
  for (std::size_t reference = 0; reference < counts.size(); ++reference) {
    for (std::size_t prediction = 0; prediction < counts.size(); ++prediction) {
      for (std::int64_t i = 0; i < counts[reference][prediction]; ++i)
        confusion.add(reference, prediction);
    }
  }
  return confusion;
}

TEST(Confusion, ScoresTwoClasses) {
  const Matrix counts{{4, 1}, {2, 3}};
  const Confusion confusion = confusion_of(counts);
  EXPECT_EQ(confusion.matrix(), counts);
  EXPECT_EQ(confusion.hits(1).references, 5);
  EXPECT_DOUBLE_EQ(confusion.accuracy(), 0.7);
  EXPECT_DOUBLE_EQ(confusion.hits(1).precision(), 0.75);
  EXPECT_DOUBLE_EQ(confusion.hits(1).recall(), 0.6);
  EXPECT_DOUBLE_EQ(confusion.hits(1).f1(), 6.0 / 9);
  EXPECT_DOUBLE_EQ(confusion.macro_f1(), (8.0 / 11 + 6.0 / 9) / 2);
  EXPECT_DOUBLE_EQ(confusion.matthews_correlation(), (4 * 3 - 1 * 2) / std::sqrt(5 * 5 * 6 * 4));
}

TEST(Confusion, MatthewsCorrelationTakesAnyNumberOfClasses) {
  EXPECT_DOUBLE_EQ(confusion_of({{0, 2}, {3, 0}}).matthews_correlation(), -1);
  EXPECT_DOUBLE_EQ(confusion_of({{1, 1, 0}, {0, 1, 1}, {1, 0, 1}}).matthews_correlation(), 0.25);
}

TEST(Confusion, MacroF1CountsAClassThatIsOnlyPredictedButNotOneThatIsAbsent) {
  EXPECT_DOUBLE_EQ(confusion_of({{1, 1, 0}, {0, 0, 0}, {0, 0, 0}}).macro_f1(), 1.0 / 3);
}

TEST(Confusion, UndefinedScoresAreZero) {
  const Confusion constant = confusion_of({{3, 0}, {2, 0}});
  EXPECT_EQ(constant.hits(1).precision(), 0);
  EXPECT_EQ(constant.matthews_correlation(), 0);
  const Confusion empty(2);
  EXPECT_EQ(empty.accuracy(), 0);
  EXPECT_EQ(empty.hits(0).recall(), 0);
  EXPECT_EQ(empty.macro_f1(), 0);
}

TEST(Confusion, RefusesAClassOutOfRange) {
  EXPECT_THROW(Confusion(2).add(2, 0), Error);
  EXPECT_THROW(Confusion(2).add(0, 2), Error);
}

TEST(Correlation, PearsonIgnoresScale) {
  EXPECT_DOUBLE_EQ(pearson(Series{1, 2, 3}, Series{1, 3, 2}), 0.5);
  EXPECT_DOUBLE_EQ(pearson(Series{1, 2, 3}, Series{5, 3, 1}), -1);
  EXPECT_DOUBLE_EQ(pearson(Series{0, 0x1p1000, 0x2p1000}, Series{0, 0x2p-1000, 0x1p-1000}), 0.5);
}

TEST(Correlation, SpearmanSeesOnlyOrderAndTiesShareARank) {
  EXPECT_DOUBLE_EQ(spearman(Series{1, 2, 3}, Series{1, 10, 1000}), 1);
  EXPECT_DOUBLE_EQ(spearman(Series{1, 2, 3, 4}, Series{0, 5, 5, 9}), 4.5 / std::sqrt(5 * 4.5));
}

TEST(Correlation, SeriesWithoutOneGiveZeroOrNan) {
  for (const auto correlate : {pearson, spearman}) {
    EXPECT_EQ(correlate(Series{0.1, 0.1, 0.1}, Series{1, 2, 3}), 0);
    EXPECT_EQ(correlate(Series{1}, Series{2}), 0);
    EXPECT_EQ(correlate(Series{}, Series{}), 0);
    EXPECT_TRUE(
        std::isnan(correlate(Series{1, 2}, Series{1, std::numeric_limits<double>::infinity()})));
    EXPECT_THROW(correlate(Series{1, 2}, Series{1}), Error);
  }
}

}  // namespace
}  // namespace nlptrain::metrics
