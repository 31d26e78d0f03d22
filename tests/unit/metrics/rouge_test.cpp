#include "nlptrain/metrics/rouge.h"

#include <gtest/gtest.h>

#include <map>

#include "nlptrain/metrics/porter_stemmer.h"

namespace nlptrain::metrics {
namespace {

TEST(Rouge, LSeesOneSequenceAndLsumSeesSentences) {
  const Rouge scores = rouge("c d\na b", "a b\nc d");
  EXPECT_DOUBLE_EQ(scores.unigrams, 1);
  EXPECT_DOUBLE_EQ(scores.bigrams, 2.0 / 3);
  EXPECT_DOUBLE_EQ(scores.whole_subsequence, 0.5);
  EXPECT_DOUBLE_EQ(scores.sentence_subsequence, 1);
}

TEST(Rouge, RepeatsEarnCreditOnlyAsOftenAsBothSidesHaveThem) {
  EXPECT_DOUBLE_EQ(rouge("a a a a", "a a").unigrams, 2.0 / 3);
  EXPECT_DOUBLE_EQ(rouge("a a a a", "a a").bigrams, 0.5);
  EXPECT_DOUBLE_EQ(rouge("a", "a\na\na").sentence_subsequence, 0.5);
}

TEST(Rouge, IgnoresCaseAndPunctuationAndStemsOnlyLongWords) {
  EXPECT_DOUBLE_EQ(rouge("The ponies, hopping!", "the pony hops").bigrams, 1);
  EXPECT_DOUBLE_EQ(rouge("its", "it").unigrams, 0);
}

TEST(Rouge, TheMeanCountsEmptyTextAsZero) {
  MeanRouge mean;
  EXPECT_EQ(mean.scores().at("rouge1"), 0.0);
  mean.add("a b", "a b");
  mean.add("", "a b");
  mean.add("a b", "");
  mean.add("", "");
  EXPECT_EQ(
      to_line(mean.scores()),
      R"({"rouge1":0.25,"rouge2":0.25,"rougeL":0.25,"rougeLsum":0.25,"rouge_tokenizer":"english"})");
}

TEST(PorterStemmer, GivesNltksStems) {
  const std::map<std::string, std::string> stems{
      {"caresses", "caress"}, {"ponies", "poni"},        {"ties", "tie"},
      {"agreed", "agre"},     {"hopping", "hop"},        {"filing", "file"},
      {"happy", "happi"},     {"enjoy", "enjoy"},        {"relational", "relat"},
      {"skies", "sky"},       {"dying", "die"},          {"generalizations", "gener"},
      {"news", "news"},       {"controlling", "control"}};
  for (const auto& [word, stem] : stems) EXPECT_EQ(porter_stem(word), stem);
}

}  // namespace
}  // namespace nlptrain::metrics
