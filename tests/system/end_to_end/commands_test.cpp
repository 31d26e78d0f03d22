#include <gmock/gmock.h>

#include "nlptrain/core/strings.h"
#include "system/end_to_end/runs.h"

namespace nlptrain::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST(Eval, SevenRowsCountOnceAndGiveTheRunsResultsOnAnyRanks) {
  const fs::path& trained = memorising_run();
  const Json expected = read_json_object(trained / "results.json").at("valid");
  for (const int ranks : {1, 2, 3}) {
    SCOPED_TRACE(fmt::format("{} ranks", ranks));
    const Scratch scratch;
    const Json config = {{"task", "summarization"},
                         {"output_dir", scratch / "out"},
                         {"threads", 1},
                         {"model", {{"pretrained", trained / "model"}}},
                         {"data", {{"valid", sample() / "7.jsonl"}}},
                         {"eval", {{"batch_size", 2}}}};
    const Outcome outcome =
        run({"eval", "--config", scratch.write("eval.json", to_line(config))}, {.ranks = ranks});
    const Json scores = parse_json(outcome.output, "standard output").at("valid");
    EXPECT_EQ(scores.at("examples"), 7);
    EXPECT_EQ(scores, expected);
    EXPECT_EQ(read_json_object(scratch / "out/results.json").at("valid"), expected);
    EXPECT_EQ(read_file(scratch / "out/predictions/valid.jsonl"),
              read_file(trained / "predictions/valid.jsonl"));
  }
}

TEST(Eval, TheRunsOwnConfigLeavesItsFilesAlone) {
  const Scratch scratch;
  const fs::path folder = copy_of(unbroken_run().folder, scratch);
  const auto before = snapshot_of(folder);
  run({"eval", "--config", folder / "config.json", "--output_dir", folder, "--model.pretrained",
       folder / "model"});
  EXPECT_TRUE(fs::exists(folder / "eval/results.json"));
  fs::remove_all(folder / "eval");
  EXPECT_EQ(snapshot_of(folder), before);
}

TEST(Predict, GivesTheRunsPredictions) {
  const fs::path& trained = memorising_run();
  const Scratch scratch;
  run({"predict", "--model", trained / "model", "--input", sample() / "7.jsonl", "--output",
       scratch / "out.jsonl", "--threads=1", "--eval.batch_size=2", "--gpu.collectives=mpi"},
      {.ranks = 3});
  EXPECT_EQ(read_file(scratch / "out.jsonl"), read_file(trained / "predictions/valid.jsonl"));
}

TEST(Predict, UsesStandardStreamsAndAnEmptyLineKeepsItsPlace) {
  const std::string article = json_lines(sample() / "5.jsonl").at(0).at("article");
  for (const int ranks : {kAlone, 2}) {
    const std::string output =
        run({"predict", "--model", unbroken_run().folder / "model", "--input", "-", "--output",
             "-"},
            {.ranks = ranks, .input = fmt::format("{0}\n\n{0}\n{0}", article)})
            .output;
    const auto written = Not(IsEmpty());
    EXPECT_THAT(split(output, "\n"), ElementsAre(written, "", written, written, ""));
  }
}

TEST(Score, ReadsMarkedSentencesAndRefusesUnequalFiles) {
  const Scratch scratch;
  const Words arguments{"score",         "--metric=rouge",
                        "--predictions", scratch.write("ours", "<t> c d </t> <t> a b </t>\n"),
                        "--references",  scratch.write("theirs", "<t> a b </t> <t> c d </t>\n")};
  const Json scores = parse_json(run(arguments, {.ranks = 2}).output, "standard output");
  EXPECT_EQ(scores.at("rougeL"), 0.5);
  EXPECT_EQ(scores.at("rougeLsum"), 1.0);
  scratch.write("theirs", "a\nb\n");
  EXPECT_THAT(run(arguments, {}, kBadInput).log, HasSubstr("ours has 1 lines but"));
}

TEST(Score, AgreesWithTheRunOnItsPredictions) {
  const fs::path file = unbroken_run().folder / "predictions/test.jsonl";
  const Json scores = parse_json(
      run({"score", "--metric=rouge", "--predictions", file, "--references", file}).output,
      "standard output");
  const Json expected = read_json_object(unbroken_run().folder / "results.json").at("test");
  for (const char* metric : {"rouge1", "rouge2", "rougeL", "rougeLsum"})
    EXPECT_EQ(scores.at(metric), expected.at(metric)) << metric;
}

TEST(Tokenize, PrintsALineOfIdsForEachLine) {
  const Scratch scratch;
  scratch.write("vocab.txt", "[UNK]\n[CLS]\n[SEP]\nplay\n##ing\n");
  EXPECT_EQ(run({"tokenize", "--model", scratch.path()}, {.ranks = 2, .input = "Playing!\n\nplay"})
                .output,
            "1 3 4 0 2\n1 2\n1 3 2\n");
}

TEST(Init, SaysTheSampleIsGeneratedAndReplacesNothing) {
  EXPECT_THAT(read_file(sample() / "README.txt"), HasSubstr("generated"));
  const auto before = snapshot_of(sample());
  EXPECT_THAT(run({"init", "summarization", sample()}, {}, kBadInput).log, HasSubstr("exists"));
  EXPECT_EQ(snapshot_of(sample()), before);
}

TEST(Help, EachCommandIsListedAndHasAnExample) {
  const std::string overview = run({"--help"}, {.ranks = 2}).output;
  for (const std::string command : {"train", "sweep", "check", "eval", "predict", "report", "bench",
                                    "export", "init", "tokenize", "score"}) {
    EXPECT_EQ(occurrences(overview, "\n  " + command + " "), 1) << command;
    EXPECT_THAT(run({command, "--help"}).output,
                AllOf(HasSubstr("Usage: nlptrain " + command), HasSubstr("Example:")));
  }
}

TEST(Help, AMistypedFlagGetsASuggestion) {
  EXPECT_THAT(run({"--train.max_step=1"}, {}, kBadInput).log, HasSubstr("--train.max_steps?"));
}

}  // namespace
}  // namespace nlptrain::testing
