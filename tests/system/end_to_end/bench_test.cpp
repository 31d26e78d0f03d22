// `nlptrain bench`. What it counts is checked, and of its times only that they agree with each
// other.

#include <gmock/gmock.h>

#include "system/end_to_end/runs.h"

namespace nlptrain::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Lt;

constexpr int kSteps = 3;
constexpr int kBatch = 4;
constexpr int kLength = 12;

// The data that it names does not exist.
Words tiny_bench(const Scratch& scratch, const Flags& flags) {
  const Json config = {
      {"task", "lm"},
      {"output_dir", scratch / "out"},
      {"cache_dir", scratch / "cache"},
      {"threads", 1},
      {"model", {{"layers", 2}, {"width", 16}, {"heads", 2}, {"ff", 24}}},
      {"data", {{"train", scratch / "absent"}, {"max_length", kLength}}},
      {"train", {{"batch_size", kBatch}}},
      {"bench", {{"steps", kSteps}, {"warmup_steps", 1}, {"vocabulary", 50}, {"matrix_size", 32}}}};
  Words words = as_arguments(flags);
  words.insert(words.begin(), {"bench", "--config", scratch.write("c.json", to_line(config))});
  return words;
}

double number(const Json& report, const char* path) {
  return report.at(Json::json_pointer(path));
}

void expect_consistent_times(const Json& report) {
  const double seconds = report.at("seconds");
  for (const std::string count : {"examples", "tokens", "flops"})
    EXPECT_DOUBLE_EQ(report.at(count + "_per_second"), report.at(count).get<double>() / seconds);
  EXPECT_DOUBLE_EQ(report.at("fraction_of_matrix_rate"),
                   number(report, "/flops_per_second") / number(report, "/hardware/ranks") /
                       number(report, "/matrix/flops_per_second"));
  double previous = 0;
  for (const char* name : {"min", "p50", "p90", "p99", "max"}) {
    const double step = report.at("step_seconds").at(name);
    EXPECT_LE(std::exchange(previous, step), step) << name;
  }
  double phases = 0;
  for (const auto& [name, phase] : report.at("phase_seconds").items()) {
    EXPECT_GE(phase, 0) << name;
    phases += phase.get<double>();
  }
  EXPECT_NEAR(phases * kSteps, seconds, 1e-9);
}

struct Measured {
  Json report;
  std::string log;
};

Measured measure(Flags flags, int ranks = kAlone) {
  const Scratch scratch;
  flags["output"] = "-";
  const Outcome outcome = run(tiny_bench(scratch, flags), {.ranks = ranks});
  EXPECT_FALSE(fs::exists(scratch / "out"));
  const Json report = parse_json(outcome.output, "standard output");
  EXPECT_EQ(report.at("examples"), kSteps * kBatch);
  expect_consistent_times(report);
  return {report, outcome.log};
}

TEST(Bench, TwoRanksDoTheWorkOfOneAndLeaveOnlyTheReport) {
  const Json alone = measure({}).report;
  EXPECT_EQ(alone.at("format_version"), 1);
  EXPECT_EQ(alone.at("tokens"), kSteps * kBatch * kLength);
  // Word and position embeddings, two blocks and the last norm.
  EXPECT_EQ(alone.at("parameters"), (50 + kLength) * 16 + 2 * (4 * 272 + 408 + 400 + 64) + 32);
  EXPECT_EQ(alone.at("collectives").at("all_gather"), nullptr);
  EXPECT_GT(alone.at("peak_memory_bytes"), 1 << 20);

  const Scratch scratch;
  EXPECT_THAT(run(tiny_bench(scratch, {}), {.ranks = 2}).output,
              AllOf(HasSubstr("tokens/s"), HasSubstr("reduce-scatter")));
  EXPECT_THAT(names_in(scratch / "out"), ElementsAre("bench.json"));
  EXPECT_THAT(names_in(scratch / "cache"), IsEmpty());
  const Json two = read_json_object(scratch / "out/bench.json");
  expect_consistent_times(two);
  for (const char* field : {"parameters", "examples", "tokens", "flops"})
    EXPECT_EQ(two.at(field), alone.at(field)) << field;
  EXPECT_NEAR(two.at("loss"), alone.at("loss"), 1e-4);
  EXPECT_EQ(number(two, "/hardware/ranks"), 2);
  EXPECT_EQ(number(two, "/hardware/nodes"), 1);
  for (const char* name : {"reduce_scatter", "all_gather"}) {
    const Json& collective = two.at("collectives").at(name);
    EXPECT_NEAR(number(collective, "/bytes_per_second") * number(collective, "/seconds"),
                number(two, "/collectives/buffer_bytes") / 2, 1e-6);
  }
}

TEST(Bench, MaskedAndCharacterModelsReadWholeWindows) {
  for (const Flags& flags : {Flags{{"model.objective", "masked"}}, Flags{{"data.tokens", "chars"}}})
    EXPECT_EQ(measure(flags).report.at("tokens"), kSteps * kBatch * kLength);
}

TEST(Bench, ASummariserReadsSourcesAndTargets) {
  const Json report = measure({{"task", "summarization"},
                               {"model.decoder.layers", "1"},
                               {"model.decoder.ff", "8"},
                               {"data.max_target_length", "6"}},
                              2)
                          .report;
  EXPECT_EQ(report.at("tokens"), kSteps * kBatch * (kLength + 5));
}

TEST(Bench, LengthsMayVary) {
  const Json report = measure({{"task", "classification"}, {"bench.min_length", "3"}}).report;
  EXPECT_THAT(report.at("tokens").get<int>(),
              AllOf(Gt(kSteps * kBatch * 3), Lt(kSteps * kBatch * kLength)));
}

TEST(Bench, RecomputingKeepsTheLossAndTheUsefulFlopsInLessMemory) {
  for (const char* task : {"lm", "classification"}) {
    Flags flags{
        {"task", task}, {"model.layers", "8"}, {"model.ff", "2048"}, {"data.max_length", "128"}};
    const Json kept = measure(flags).report;
    flags["train.recompute"] = "true";
    const Json recomputed = measure(flags).report;
    EXPECT_NEAR(recomputed.at("loss"), kept.at("loss"), 1e-6) << task;
    EXPECT_EQ(recomputed.at("flops"), kept.at("flops")) << task;
    // A layer keeps two matrices of the feed-forward size, and at least six layers no longer do.
    // Half of that leaves room for how the heap falls.
    constexpr double kSavedBytes = 6 * 2 * kBatch * 128 * 2048 * 4;
    EXPECT_LT(number(recomputed, "/peak_memory_bytes"),
              number(kept, "/peak_memory_bytes") - kSavedBytes / 2)
        << task;
  }
}

TEST(Bench, AStudentNeedsItsConfigAloneAndNoTeacher) {
  const Scratch model;
  model.write("config.json", R"({"model_type": "roberta", "vocab_size": 70, "hidden_size": 16,
      "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24})");
  const auto [report, log] = measure({{"task", "glue"},
                                      {"data.name", "MNLI"},
                                      {"model.pretrained", model.path()},
                                      {"bench.vocabulary", "null"},
                                      {"distill.teacher", model / "absent"}});
  EXPECT_EQ(number(report, "/config/bench/vocabulary"), 70);
  EXPECT_THAT(log, HasSubstr("only the student is measured"));
}

TEST(Bench, MistakesAreBadInput) {
  const Scratch scratch;
  for (const auto& [flags, message] : std::vector<std::pair<Flags, std::string>>{
           {{{"output_dir", "null"}}, "or give --output"},
           {{{"precision", "fp16"}}, "CPUs take fp32 or bf16"},
           {{{"bench.vocabulary", "8"}}, "bench.vocabulary: it must be from 9"},
           {{{"task", "glue"}, {"bench.min_length", "13"}}, "bench.min_length: 13 is above"}}) {
    EXPECT_THAT(run(tiny_bench(scratch, flags), {}, kBadInput).log, HasSubstr(message));
  }
}

TEST(Bench, ItsKeysStayOutOfATrainingRun) {
  const Scratch scratch;
  Words words = tiny_bench(scratch, {{"data.train", scratch.write("text", "a b c d\n")}});
  words.front() = "train";
  run(words);
  EXPECT_FALSE(read_json_object(scratch / "out/config.json").contains("bench"));
  EXPECT_EQ(occurrences(read_file(scratch / "out/results.json"), "bench."), 0);
}

}  // namespace
}  // namespace nlptrain::testing
