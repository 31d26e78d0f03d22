#include <gmock/gmock.h>

#include "support/scratch.h"
#include "tasks/classification/glue_files.h"
#include "tasks/classification/head.h"

namespace nlptrain::tasks::classification {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;

// The rows, with "?" after a guess; "none" if the head does not fit.
std::string match(const std::vector<std::string>& names, const Labels& labels) {
  const std::optional<HeadMatch> found = match_head({names}, labels);
  return found ? to_line(found->rows) + (found->is_guess ? "?" : "") : "none";
}

TEST(Labels, SpellingsOfOneLabelAreOneClassUnlessBothAreListed) {
  const Labels labels = Labels::spelt({"Positive", 1, "NN", "nn", true});
  EXPECT_EQ(labels.find(" positive "), 0);
  EXPECT_EQ(labels.find("1.0"), 1);
  EXPECT_EQ(labels.find("nn"), 3);
  EXPECT_EQ(labels.find("TRUE"), 4);
  EXPECT_EQ(labels.find("2"), std::nullopt);
  EXPECT_EQ(labels.spell(1), Json(1));
  EXPECT_NE(label_key("90071992547409931"), label_key("90071992547409932"));
}

TEST(Labels, ANumberMustBeFiniteAndStandAlone) {
  const Labels number;
  EXPECT_EQ(number.target_of(" -2.5e1"), -25);
  EXPECT_EQ(number.target_of(3), 3);
  EXPECT_EQ(number.target_of("3,5"), 3.5);
  for (const char* label : {"nan", "inf", "1e999", "3,5,7", "4 stars", ""})
    EXPECT_EQ(number.target_of(label), std::nullopt) << label;
}

TEST(Head, NamesDecideWhereThereAreAny) {
  const Labels mnli = find_glue_task("MNLI").labels(nullptr);
  EXPECT_EQ(match({"CONTRADICTION", "NEUTRAL", "ENTAILMENT"}, mnli), "[2,1,0]");
  EXPECT_EQ(match({"POSITIVE", "NEGATIVE"}, find_glue_task("SST-2").labels(nullptr)), "[1,0]");
  EXPECT_EQ(match({"entailment", "not_entailment"}, find_glue_task("WNLI").labels(nullptr)),
            "[1,0]");
  EXPECT_EQ(match({"c", "b", "a"}, Labels::spelt({"a", "c"})), "[2,0]");
  EXPECT_EQ(match({"red", "green", "blue"}, mnli), "none");
  EXPECT_EQ(match({"a", "b"}, Labels()), "none");
  EXPECT_EQ(match({"LABEL_0"}, Labels()), "[0]");
}

TEST(Head, PositionsAreAGuessAndNeedEqualCounts) {
  EXPECT_EQ(match({"LABEL_0", "LABEL_1"}, Labels::spelt({"no", "yes"})), "[0,1]?");
  EXPECT_EQ(match({"no", "yes"}, Labels::spelt({0, 1})), "[0,1]?");
  EXPECT_EQ(match({"0", "1"}, Labels::spelt({0, 1})), "[0,1]");
  EXPECT_EQ(match({"0", "1", "2"}, Labels::spelt({0, 1})), "none");
  EXPECT_EQ(match({"0", "1"}, Labels::spelt({1, 2})), "none");
}

TEST(Glue, ClassesAreSpeltAsTheDataSpellsThem) {
  const GlueTask& rte = find_glue_task("rte");
  EXPECT_EQ(rte.labels("entailment").spell(1), "not_entailment");
  EXPECT_EQ(rte.labels(0).spell(1), Json(1));
  EXPECT_EQ(rte.labels(0).classes()[1].name, "not_entailment");
  EXPECT_EQ(find_glue_task("sst2").labels("0").spell(1), "1");
  EXPECT_THAT(message_of([] { find_glue_task("sst"); }), HasSubstr("CoLA, SST-2, MRPC"));
}

TEST(Glue, FilesAreFoundInEitherLayout) {
  const testing::Scratch folder;
  for (const char* name : {"mnli/train.jsonl", "mnli/validation_matched.jsonl",
                           "mnli/test_mismatched.jsonl", "ax/test.jsonl", "STS-B/dev.tsv"})
    folder.write(name, "");
  const auto splits = [](const fs::path& where, const std::string& task) {
    std::vector<std::string> names;
    for (const GlueFile& file : find_glue_files(where, find_glue_task(task)))
      names.push_back(file.split);
    return names;
  };
  EXPECT_THAT(splits(folder.path(), "MNLI"),
              ElementsAre("train", "valid", "test_mismatched", "ax"));
  EXPECT_THAT(splits(folder / "STS-B", "stsb"), ElementsAre("valid"));
  EXPECT_THAT(message_of([&] { splits(folder / "STS-B", "RTE"); }), HasSubstr("has no folder RTE"));
}

}  // namespace
}  // namespace nlptrain::tasks::classification
