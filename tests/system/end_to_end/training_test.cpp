#include <gmock/gmock.h>

#include <algorithm>

#include "nlptrain/core/strings.h"
#include "system/end_to_end/runs.h"

namespace nlptrain::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

TEST(Training, LeavesTheDocumentedFiles) {
  const fs::path& folder = unbroken_run().folder;
  EXPECT_THAT(names_in(folder),
              ElementsAre("checkpoints", "config.json", "metrics.jsonl", "model", "predictions",
                          "report.html", "results.json", "tensorboard", "train.log"));
  EXPECT_THAT(names_in(folder / "model"),
              IsSupersetOf({"config.json", "model.safetensors", "tokenizer.json", "vocab.txt"}));
  EXPECT_THAT(names_in(folder / "predictions"),
              ElementsAre("test.jsonl", "test.txt", "valid.jsonl", "valid.txt"));
  EXPECT_THAT(names_in(folder / "tensorboard"), ElementsAre(StartsWith("events.out.tfevents.")));
}

TEST(Training, KeepsTheLastCheckpoints) {
  EXPECT_THAT(names_in(unbroken_run().folder / "checkpoints"),
              ElementsAre("step-00000060.h5", "step-00000070.h5", "step-00000080.h5"));
}

TEST(Training, MetricsCountEachExampleOnceAnEpochAndTheLossFalls) {
  const fs::path& folder = unbroken_run().folder;
  std::vector<double> examples = curve(folder, "train", "examples");
  ASSERT_EQ(examples.size(), kTinySteps);
  examples.resize(9);
  EXPECT_THAT(examples, ElementsAre(8, 8, 8, 8, 8, 8, 8, 4, 8));
  EXPECT_DOUBLE_EQ(curve(folder, "train", "epoch").back(), 10);
  EXPECT_DOUBLE_EQ(curve(folder, "train", "lr").back(), 0.003);
  for (const char* field : {"grad_norm", "tokens", "seconds"})
    EXPECT_THAT(curve(folder, "train", field), Each(Gt(0))) << field;
  EXPECT_THAT(curve(folder, "valid", "step"), ElementsAre(20, 40, 60, 80));
  EXPECT_THAT(curve(folder, "valid", "examples"), Each(7));
  EXPECT_TRUE(std::ranges::is_sorted(curve(folder, "valid", "loss"), std::greater()));
  EXPECT_LT(curve(folder, "train", "loss").back(), curve(folder, "train", "loss").front() / 2);
}

TEST(Training, ResultsDescribeTheBestModel) {
  const fs::path& folder = unbroken_run().folder;
  const Json results = read_json_object(folder / "results.json");
  EXPECT_EQ(results.at("status"), "finished");
  EXPECT_EQ(results.at("step"), kTinySteps);
  EXPECT_EQ(results.at("best_step"), kTinySteps);
  EXPECT_EQ(results.at("valid").at("loss"), curve(folder, "valid", "loss").back());
  EXPECT_EQ(results.at("test").at("examples"), 5);
  for (const char* metric : {"rouge1", "rouge2", "rougeL", "rougeLsum"}) {
    EXPECT_GT(results.at("test").at(metric), 0) << metric;
    EXPECT_GT(results.at("test").at("lead3").at(metric), 0) << metric;
  }
  EXPECT_EQ(results.at("hardware").at("ranks"), 2);
  EXPECT_TRUE(results.at("versions").contains("libtorch"));
  EXPECT_TRUE(results.at("data").at("train").contains("fingerprint"));
}

TEST(Training, MemorisedSummariesComeBackInInputOrder) {
  const fs::path folder = memorising_run() / "predictions";
  const std::vector<Json> rows = json_lines(sample() / "7.jsonl");
  const std::vector<Json> predictions = json_lines(folder / "valid.jsonl");
  ASSERT_EQ(predictions.size(), rows.size());
  std::string lines;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(predictions[i].at("index"), i);
    EXPECT_EQ(predictions[i].at("reference"), rows[i].at("highlights"));
    const std::string summary = ascii_lowercase(rows[i].at("highlights").get<std::string>());
    EXPECT_EQ(predictions[i].at("prediction"), summary);
    lines += replace_all(summary, "\n", " ") + "\n";
  }
  EXPECT_EQ(read_file(folder / "valid.txt"), lines);
}

TEST(Training, TheLogIsPlainAndSaysEachThingOnce) {
  const FinishedRun& finished = unbroken_run();
  EXPECT_EQ(finished.outcome.output, "");
  for (const std::string& log : {finished.outcome.log, read_file(finished.folder / "train.log")}) {
    EXPECT_EQ(log.find_first_of("\x1b\r"), std::string::npos);
    EXPECT_THAT(log, ContainsRegex("rank 1 of 2 on [^ ]+: 1 thread on cores [0-9]"));
    EXPECT_THAT(log, ContainsRegex("step 3/80 .* loss [0-9.]+ .* tokens/s .* left"));
    EXPECT_EQ(occurrences(log, "step 3/80"), 1);
    EXPECT_THAT(log, HasSubstr("sample 0 prediction"));
  }
}

TEST(Training, ARankTakesItsCoresAndWarnsIfBindingLeavesSomeIdle) {
  const Scratch scratch;
  const auto log_with = [&](const std::string& binding) {
    return run(tiny_run(scratch / binding, {{"threads", "auto"}, {"train.max_steps", "1"}}),
               {.ranks = 1, .mpirun_flags = {"--bind-to", binding}})
        .log;
  };
  const std::string unbound = log_with("none");
  const std::string bound = log_with("core");
  EXPECT_THAT(unbound, Not(HasSubstr("idle")));
  EXPECT_THAT(bound, HasSubstr(": 1 thread on"));
  // Binding wastes cores exactly where an unbound rank finds several.
  EXPECT_EQ(occurrences(bound, "--bind-to none"), occurrences(unbound, " threads on cores"))
      << unbound << bound;
}

TEST(Training, TheSavedConfigRepeatsTheRun) {
  const Scratch scratch;
  const fs::path& original = unbroken_run().folder;
  run({"train", "--config", original / "config.json", "--output_dir", scratch.path()},
      {.ranks = 2});
  EXPECT_EQ(digest_of(scratch / "model/model.safetensors"),
            digest_of(original / "model/model.safetensors"));
  Json config = read_json_object(original / "config.json");
  config["output_dir"] = scratch.path();
  EXPECT_EQ(read_json_object(scratch / "config.json"), config);
}

TEST(Training, AYamlConfigGivesTheSameRunAndFlagsBeatIt) {
  const Scratch scratch;
  const fs::path config = scratch.write("config.yaml", fmt::format(R"(# The tiny run.
task: summarization
model:
  layers: 1
  width: 32
  heads: 4
  ff: 128
  dropout: 0.1
  decoder: {{layers: 1, heads: 4, ff: 128}}
data:
  train: {0}/60.jsonl
  tokenizer: {0}/vocab.txt
  max_length: 96
  max_target_length: 32
train: {{batch_size: 8, max_steps: 99, schedule: constant, lr: 3e-3, warmup_steps: 5, log_every: 1}}
)",
                                                                   sample().string()));
  run({"--config", config, "--output_dir", scratch / "run", "--train.max_steps=3"});
  expect_the_unbroken_curve(scratch / "run", 3);
}

TEST(Training, RecomputingKeepsTheCurve) {
  const Scratch scratch;
  run(tiny_run(scratch.path(), {{"train.max_steps", "10"}, {"train.recompute", "true"}}));
  expect_the_unbroken_curve(scratch.path(), 10);
}

TEST(Training, Bfloat16FollowsTheCurveToItsOwnPrecision) {
  const Scratch scratch;
  run(tiny_run(scratch.path(), {{"train.max_steps", "10"}, {"precision", "bf16"}}), {.ranks = 2});
  const std::vector<double> rounded = curve(scratch.path(), "train", "loss");
  std::vector<double> exact = curve(unbroken_run().folder, "train", "loss");
  exact.resize(10);
  ASSERT_EQ(rounded.size(), exact.size());
  EXPECT_NE(rounded, exact);
  for (std::size_t i = 0; i < exact.size(); ++i) EXPECT_NEAR(rounded[i] / exact[i], 1, 0x1p-8);
}

TEST(Training, TheCurveDoesNotDependOnRanksThreadsOrMicroBatches) {
  for (const auto& [ranks, threads, tokens] :
       {std::tuple(1, "2", "0"), {1, "1", "1"}, {3, "1", "0"}, {2, "1", "170"}}) {
    SCOPED_TRACE(fmt::format("{} ranks, {} threads, {} tokens a pass", ranks, threads, tokens));
    const Scratch scratch;
    run(tiny_run(scratch.path(), {{"train.max_steps", "20"},
                                  {"threads", threads},
                                  {"train.micro_batch_tokens", tokens}}),
        {.ranks = ranks});
    expect_the_unbroken_curve(scratch.path(), 20);
  }
}

// Without this, the test above would pass if dropout did nothing.
TEST(Training, DropoutChangesTheLoss) {
  const Scratch scratch;
  run(tiny_run(scratch.path(), {{"train.max_steps", "1"}, {"model.dropout", "0"}}));
  const double with_dropout = curve(unbroken_run().folder, "train", "loss").at(0);
  EXPECT_THAT(curve(scratch.path(), "train", "loss").at(0),
              Not(::testing::DoubleNear(with_dropout, 1e-4 * with_dropout)));
}

TEST(Training, MoreRanksThanExamples) {
  const Scratch scratch;
  const Flags flags{{"data.limit", "2"}, {"train.max_steps", "3"}};
  run(tiny_run(scratch / "one", flags));
  run(tiny_run(scratch / "three", flags), {.ranks = 3});
  for (const char* event : {"train", "valid"}) {
    EXPECT_THAT(curve(scratch / "three", event, "examples"), Each(2));
    const double loss = curve(scratch / "one", event, "loss").back();
    EXPECT_NEAR(curve(scratch / "three", event, "loss").back(), loss, 1e-4 * loss);
  }
}

TEST(Training, ADivergedRunStopsOnAllRanks) {
  const Scratch scratch;
  const Flags flags{{"train.lr", "1e30"}, {"train.max_skipped_steps", "3"}};
  const std::string log = run(tiny_run(scratch.path(), flags), {.ranks = 2}, kFailed).log;
  EXPECT_EQ(occurrences(log, "not finite for 3 steps in a row"), 1) << log;
  EXPECT_FALSE(fs::exists(scratch / "results.json"));
}

TEST(Training, BadConfigOrInputIsNamedOnceAndTouchesNoEarlierOutput) {
  const Scratch scratch;
  const fs::path folder = copy_of(unbroken_run().folder, scratch);
  const auto before = snapshot_of(folder);
  const std::string rows = read_file(sample() / "5.jsonl");
  const std::vector<std::pair<Flags, std::string>> cases{
      {{{"config", scratch.write("a.json", "{\n\"seed\" 1}")}}, "a.json:2: not valid JSON"},
      {{{"config",
         scratch.write("b.json", R"({"task": "summarization", "train": {"batchsize": 1}})")}},
       "did you mean train.batch_size?"},
      {{{"train.lr", "fast"}}, "--train.lr: expected a number"},
      {{{"device", "cuda"}}, "error: device: "},
      {{{"data.test", scratch / "gone"}}, "data.test: "},
      {{{"data.train", scratch.write("a.jsonl", rows + "{\"article\": \"déjà caf\xe9\"}\n")}},
       "a.jsonl:6: not valid UTF-8"},
      {{{"data.valid", scratch.write("b.jsonl", rows + "{\"article\": \"text\"}\n")}},
       "b.jsonl:6: this example has no summary"}};
  for (const auto& [flags, message] : cases) {
    const std::string log = run(tiny_run(folder, flags), {.ranks = 3}, kBadInput).log;
    EXPECT_EQ(occurrences(log, message), 1) << message << " in:\n" << log;
    EXPECT_EQ(snapshot_of(folder), before) << message;
  }
}

}  // namespace
}  // namespace nlptrain::testing
