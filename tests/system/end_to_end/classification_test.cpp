#include <gmock/gmock.h>

#include <set>

#include "nlptrain/core/strings.h"
#include "system/end_to_end/classifier_runs.h"

namespace nlptrain::testing {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;
using ::testing::Pointwise;

Json results_of(const fs::path& folder) {
  return read_json_object(folder / "results.json");
}

std::string relabelled(const std::string& row, const std::string& label) {
  return row.substr(0, row.rfind(',') + 1) + label;
}

Words evaluation(const fs::path& output_dir, Flags changes) {
  changes.merge(Flags{{"model.pretrained", trained_classifier() / "model"}, {"data.test", "null"}});
  Words arguments = classifier_run(output_dir, changes);
  arguments.insert(arguments.begin(), "eval");
  return arguments;
}

TEST(Classification, TheSampleIsLearntAndATenthOfEachClassIsCarvedOut) {
  const Json results = results_of(trained_classifier());
  EXPECT_GT(results["test"]["f1"], 0.95);
  EXPECT_EQ(results["data"]["train"]["examples"], 900);
  EXPECT_EQ(results["valid"]["examples"], 100);
  const std::string train = read_file(messages() / "train.csv");
  for (const Json& one : results["valid"]["classes"]) {
    const auto rows = occurrences(train, "," + one["label"].get<std::string>() + "\n");
    EXPECT_NEAR(one["support"].get<double>(), static_cast<double>(rows) / 10, 1);
  }
  const auto rows = split(train, "\n");
  for (const Json& line : json_lines(trained_classifier() / "predictions/valid.jsonl"))
    EXPECT_TRUE(rows.at(line["index"].get<std::size_t>() + 1)
                    .ends_with(line["reference"].get<std::string>()));

  const Scratch scratch;
  run(evaluation(scratch.path(), {{"seed", "7"}}));
  EXPECT_EQ(results_of(scratch.path())["valid"], results["valid"]);
}

TEST(Classification, SevenRowsWithAMistakeInTheLastScoreAlikeOnAnyRanks) {
  const Scratch scratch;
  std::vector<std::string> rows = message_rows(7);
  rows.back() = relabelled(rows.back(), rows.back().ends_with("billing") ? "account" : "billing");
  const fs::path file = scratch.write("seven.csv", as_file(rows));
  std::set<std::string> outcomes;
  for (const int ranks : {1, 2, 3, 8}) {
    const fs::path folder = scratch / std::to_string(ranks);
    run(evaluation(folder, {{"data.valid", file}, {"eval.batch_size", "2"}}), {.ranks = ranks});
    const Json scores = results_of(folder)["valid"];
    EXPECT_EQ(scores["examples"], 7);
    EXPECT_EQ(scores["accuracy"], 6.0 / 7);
    outcomes.insert(to_line(scores) + read_file(folder / "predictions/valid.jsonl"));
  }
  EXPECT_EQ(outcomes.size(), 1);
}

TEST(Classification, FiveTrainingRowsAndOneValidationRowTrainAlikeOnFourRanks) {
  const Scratch scratch;
  const Flags flags{{"data.train", scratch.write("five.csv", as_file(message_rows(5)))},
                    {"data.valid", scratch.write("one.csv", as_file(message_rows(1)))},
                    {"data.classes", "account,billing,delivery"},
                    {"train.batch_size", "4"}};
  run(classifier_run(scratch / "1", flags));
  run(classifier_run(scratch / "4", flags), {.ranks = 4});
  ASSERT_EQ(curve(scratch / "1", "train", "loss").size(), 10);
  for (const char* field : {"examples", "loss", "grad_norm"}) {
    EXPECT_THAT(curve(scratch / "4", "train", field),
                Pointwise(DoubleNear(1e-4), curve(scratch / "1", "train", field)))
        << field;
  }
  EXPECT_EQ(results_of(scratch / "4")["valid"]["matthews_correlation"], 0);
}

TEST(Classification, AResumedRunEndsWithTheSameBytesAndItsConfigIsFinished) {
  const Scratch scratch;
  const Flags flags{
      {"data.limit", "200"}, {"train.save_every", "10"}, {"train.keep_checkpoints", "0"}};
  run(classifier_run(scratch / "whole", flags));
  const fs::path folder = copy_of(scratch / "whole", scratch);
  for (const char* name :
       {"results.json", "checkpoints/step-00000020.h5", "checkpoints/step-00000030.h5"})
    ASSERT_TRUE(fs::remove(folder / name));
  run(classifier_run(folder, flags));
  const fs::path last = "checkpoints/step-00000030.h5";
  EXPECT_EQ(digest_of(folder / last), digest_of(scratch / "whole" / last));
  EXPECT_THAT(run({"--config", folder / "config.json"}).log, HasSubstr("already finished"));
}

TEST(Classification, BadRowsAreNamedOrSkippedAndCounted) {
  const Scratch scratch;
  for (const auto& [row, message] : std::vector<std::pair<std::string, std::string>>{
           {"hello,biling",
            R"(bad.csv:4: label "biling" is not one of: account, billing, delivery)"},
           {"hello,", "bad.csv:4: the row has no label"},
           {"hello,there,billing", "bad.csv:4: the row has 3 fields"}}) {
    std::vector<std::string> rows = message_rows(4);
    rows.insert(rows.begin() + 3, row);
    Flags flags{{"data.valid", scratch.write("bad.csv", as_file(rows))}, {"train.max_steps", "1"}};
    const Scratch output;
    EXPECT_THAT(run(classifier_run(output / "run", flags), {.ranks = 2}, kBadInput).log,
                HasSubstr(message));
    EXPECT_FALSE(fs::exists(output / "run"));

    flags["data.skip_bad_rows"] = "true";
    run(classifier_run(output / "run", flags));
    EXPECT_EQ(results_of(output / "run")["data"]["valid"]["skipped"], 1);
    EXPECT_EQ(json_lines(output / "run/predictions/valid.jsonl").at(2)["index"], 3);
  }
}

TEST(Classification, DataThatCannotBeLearntIsRefused) {
  const Scratch scratch;
  for (const auto& [content, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "it has no labelled examples"},
           {"body,label\na,b\n", R"(t.csv:1: no column "text")"},
           {"text,label\na,x\nb,X\n", R"(every label is "x")"},
           {"text,label\na,1.5\nb,n/a\nc,2\n", R"(t.csv:3: label "n/a" is not a number)"},
           {"text,label\na,x\nb,y\n", "leaves none to validate on"}}) {
    const Flags flags{{"data.train", scratch.write("t.csv", content)},
                      {"data.test", "null"},
                      {"eval.metric", "loss"}};
    EXPECT_THAT(run(classifier_run(scratch / "run", flags), {}, kBadInput).log, HasSubstr(message));
  }
}

TEST(Classification, ANegativeCorrelationStillPicksAModel) {
  const Scratch scratch;
  const auto scored = [](bool is_reversed) {
    std::vector<std::string> rows = message_rows(300);
    for (std::size_t i = 1; i < rows.size(); ++i)
      rows[i] = relabelled(rows[i], rows[i].ends_with("billing") != is_reversed ? "1.5" : "0");
    return as_file(rows);
  };
  run(classifier_run(scratch / "run", {{"data.train", scratch.write("train.csv", scored(false))},
                                       {"data.valid", scratch.write("valid.csv", scored(true))},
                                       {"data.test", "null"},
                                       {"eval.every", "50"},
                                       {"eval.metric", "pearson"},
                                       {"train.max_steps", "100"}}));
  const std::vector<double> scores = curve(scratch / "run", "valid", "pearson");
  EXPECT_LT(std::ranges::max(scores), 0);
  EXPECT_EQ(results_of(scratch / "run")["valid"]["pearson"], std::ranges::max(scores));
}

TEST(Distillation, LogitsAreComputedOnceAndDamageIsNoticed) {
  const Scratch scratch;
  Flags flags{{"distill.teacher", trained_classifier() / "model"},
              {"distill.loss", "kl"},
              {"train.epochs", "20"},
              {"cache_dir", scratch / "cache"}};
  EXPECT_THAT(run(classifier_run(scratch / "first", flags), {.ranks = 3}).log,
              HasSubstr("computing the teacher's"));
  const Json scores = results_of(scratch / "first")["test"];
  EXPECT_GT(scores["accuracy"], 0.9);
  EXPECT_EQ(scores["teacher"]["confusion"], results_of(trained_classifier())["test"]["confusion"]);

  flags["distill.score_teacher"] = "false";
  EXPECT_THAT(run(classifier_run(scratch / "second", flags)).log,
              Not(HasSubstr("computing the teacher's")));
  EXPECT_FALSE(results_of(scratch / "second")["test"].contains("teacher"));

  for (const std::string& name : names_in(scratch / "cache")) {
    if (name.starts_with("teacher")) fs::resize_file(scratch / "cache" / name, 1000);
  }
  EXPECT_THAT(run(classifier_run(scratch / "third", flags)).log, HasSubstr("damaged cache"));
  EXPECT_EQ(digest_of(scratch / "third/model/model.safetensors"),
            digest_of(scratch / "second/model/model.safetensors"));

  flags["distill.teacher"] = scratch / "first/model";
  EXPECT_THAT(run(classifier_run(scratch / "third", flags), {}, kBadInput).log,
              HasSubstr("belongs to a different run"));
}

TEST(PredictLabels, GivesTheRunsPredictionsFromAnyForm) {
  const Scratch scratch;
  const std::string model = trained_classifier() / "model";
  run({"predict", "--model", model, "--input", messages() / "test.csv", "--output",
       scratch / "out.jsonl"},
      {.ranks = 2});
  EXPECT_EQ(read_file(scratch / "out.jsonl"),
            read_file(trained_classifier() / "predictions/test.jsonl"));

  const Words streams{"predict", "--model", model, "--input", "-", "--output", "-"};
  const std::string text = "Hello, I ordered a rug on Monday and I was charged twice. Thank you.";
  const std::string answer = run(streams, {.input = text}).output;
  EXPECT_THAT(answer, MatchesRegex("billing\t0\\.[0-9]{6}\n"));
  EXPECT_EQ(run(streams, {.input = "label,text\nnew,\"" + text + "\"\n"}).output, answer);
  EXPECT_EQ(run(streams, {.input = to_line({{"text", text}})}).output, answer);
  EXPECT_EQ(occurrences(run(streams, {.input = "a\n\nb\n"}).output, "\n"), 3);
  EXPECT_THAT(run(streams, {.input = "{\"body\": 1}"}, kBadInput).log,
              HasSubstr("standard input:1: no column \"text\""));
}

TEST(Glue, TheSampleTrainsAndATestRowIsNeverSkipped) {
  const Scratch scratch;
  run({"init", "glue", scratch.path()});
  Words arguments{"--config", scratch / "config.json", "--threads=1", "--train.epochs=4",
                  "--data.skip_bad_rows"};
  run(arguments, {.ranks = 2});
  EXPECT_GT(results_of(scratch / "run")["valid"]["accuracy"], 0.95);
  EXPECT_THAT(names_in(scratch / "run/predictions"),
              ElementsAre("test.jsonl", "test.tsv", "valid.jsonl", "valid.tsv"));
  EXPECT_THAT(read_file(scratch / "run/predictions/test.tsv"),
              MatchesRegex("index\tprediction\n([0-9]+\t[01]\n){100}"));

  arguments.push_back("--output_dir=" + (scratch / "other").string());
  scratch.write("glue_data/SST-2/test.tsv", "index\tsentence\n0\tgood\n1\tbad\tworse\n");
  EXPECT_THAT(run(arguments, {}, kBadInput).log,
              AllOf(HasSubstr("test.tsv:3:"), HasSubstr("3 fields")));
}

}  // namespace
}  // namespace nlptrain::testing
