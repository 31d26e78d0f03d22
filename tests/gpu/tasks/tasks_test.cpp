// The program on a GPU: every task, checkpoints, and what goes wrong.

#include <gmock/gmock.h>

#include <cmath>

#include "gpu/tasks/on_gpus.h"
#include "nlptrain/core/strings.h"
#include "support/gpu_choice.h"
#include "system/end_to_end/classifier_runs.h"

namespace nlptrain::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

// Several buckets.
Flags two_rank_flags() {
  return {{"gpu.bucket_mb", "0.02"}};
}

Words predicting(const fs::path& model, const fs::path& input) {
  return {"predict", "--model", model, "--input", input, "--output", "-"};
}

void expect_same_predictions_on_both(const Words& arguments) {
  EXPECT_EQ(run(on_cuda(arguments), on_gpus()).output, run(arguments).output);
}

void expect_same_search_everywhere(const Words& arguments) {
  const std::string expected = run(arguments).output;
  for (const char* on_device : {"false", "true"})
    EXPECT_EQ(run(on_cuda(arguments, {{"gpu.search_on_device", on_device}}), on_gpus()).output,
              expected);
}

class GpuTasks : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const std::string_view line : split(probe().log, "\n")) {
      if (line.find("no GPU was found") != std::string::npos ||
          line.find("no CUDA support") != std::string::npos)
        skip_for_want_of_a_gpu(std::string(line));
    }
  }

  Scratch scratch_;
};

TEST_F(GpuTasks, TwoRanksFollowTheCpusCurveAndSayWhereTheyRun) {
  const std::string log =
      run(on_cuda(tiny_run(scratch_.path(), {{"train.max_steps", "10"}}), two_rank_flags()),
          on_gpus(2))
          .log;
  expect_the_unbroken_curve(scratch_.path(), 10);
  EXPECT_THAT(log, AllOf(ContainsRegex("rank 1 of 2 on [^ ]+: GPU [01], "), HasSubstr(", NCCL ")));
  const Json results = read_json_object(scratch_ / "results.json");
  EXPECT_EQ(results["hardware"]["device"], "cuda");
  EXPECT_TRUE(results["versions"].contains("nccl"));
}

TEST_F(GpuTasks, GraphsFollowTheCpusCurveOrSayWhyTheyAreNotUsed) {
  Flags flags = two_rank_flags();
  flags["gpu.graphs"] = "true";
  run(on_cuda(tiny_run(scratch_.path(), {{"train.max_steps", "10"}}), flags), on_gpus(2));
  expect_the_unbroken_curve(scratch_.path(), 10);
  const Scratch other;
  EXPECT_THAT(
      run(tiny_bench(other, {{"gpu.graphs", "true"}, {"train.recompute", "true"}}), on_gpus()).log,
      HasSubstr("gpu.graphs: not used, since it does not work with train.recompute"));
}

TEST_F(GpuTasks, ACheckpointMovesFromTheCpuToGpusAndBack) {
  run(tiny_run(scratch_.path(), {{"train.max_steps", "4"}}));
  run(on_cuda(tiny_run(scratch_.path(), {{"train.max_steps", "8"}}), two_rank_flags()), on_gpus(2));
  run(tiny_run(scratch_.path(), {{"train.max_steps", "12"}}));
  expect_the_unbroken_curve(scratch_.path(), 12);
}

TEST_F(GpuTasks, ByDefaultAGpuIsUsedInBf16WhereItHasThat) {
  const std::string log =
      run(classifier_run(scratch_.path(), {{"train.epochs", "5"}}), on_gpus()).log;
  const Json results = read_json_object(scratch_ / "results.json");
  EXPECT_EQ(results["hardware"]["device"], "cuda");
  EXPECT_EQ(results["hardware"]["precision"],
            occurrences(log, "capability 7.") > 0 ? "fp32" : "bf16");
  EXPECT_GT(results["valid"]["accuracy"], 0.9);
}

TEST_F(GpuTasks, ACheckpointKeepsTheLossScale) {
  // So far from the first predictions that the first scales overflow.
  const fs::path data = scratch_.write("prices.csv", "text,label\na clock,5.5\na tent,6.5\n");
  const auto regression = [&](const char* name, const char* steps) {
    return classifier_run(scratch_ / name, {{"data.train", data},
                                            {"data.valid", "null"},
                                            {"data.test", "null"},
                                            {"data.valid_fraction", "0"},
                                            {"data.label_type", "number"},
                                            {"eval.metric", "loss"},
                                            {"train.max_steps", steps},
                                            {"train.schedule", "constant"},
                                            {"train.max_skipped_steps", "1"}});
  };
  const auto scales_of = [&](const char* name, const char* steps) {
    Flags flags = two_rank_flags();
    flags["precision"] = "fp16";
    run(on_cuda(regression(name, steps), flags), on_gpus(2));
    return curve(scratch_ / name, "train", "loss_scale");
  };
  const std::vector<double> unbroken = scales_of("unbroken", "10");
  EXPECT_EQ(curve(scratch_ / "unbroken", "train", "skipped_steps").back(), 0);
  EXPECT_THAT(scales_of("resumed", "2"), ::testing::ElementsAre(32768, 16384));
  EXPECT_EQ(scales_of("resumed", "10"), unbroken);
  run(regression("resumed", "11"));
}

TEST_F(GpuTasks, BeamSearchGivesTheCpusSummaries) {
  const Words arguments = predicting(memorising_run() / "model", sample() / "7.jsonl");
  expect_same_predictions_on_both(arguments);
  // A model that knows its summaries by heart is sure enough for any precision.
  EXPECT_EQ(run(on_cuda(arguments, {{"precision", "auto"}}), on_gpus()).output,
            run(arguments).output);
  Words constrained = arguments;
  constrained.insert(constrained.end(), {"--generate.no_repeat_ngram=1", "--generate.min_length=20",
                                         "--generate.max_length=25"});
  expect_same_search_everywhere(constrained);
}

TEST_F(GpuTasks, AStudentLearnsFromATeacherAsOnTheCpu) {
  const Flags flags{{"distill.teacher", trained_classifier() / "model"},
                    {"train.max_steps", "5"},
                    {"gpu.graphs", "true"}};
  run(classifier_run(scratch_ / "cpu", flags));
  run(on_cuda(classifier_run(scratch_ / "gpu", flags)), on_gpus());
  for (const char* event : {"train", "valid"}) {
    EXPECT_THAT(curve(scratch_ / "gpu", event, "loss"),
                Pointwise(DoubleNear(1e-4), curve(scratch_ / "cpu", event, "loss")));
  }
}

TEST_F(GpuTasks, LanguageModelsTrainAndPredictAsOnTheCpu) {
  run({"init", "lm", scratch_ / "lm"});
  for (const auto& [objective, prompts] :
       {std::pair("causal", "On Monday the\nthe pilot\n"), {"masked", "On [MASK] the pilot\n"}}) {
    const fs::path folder = scratch_ / objective;
    run(on_cuda(as_arguments({{"config", scratch_ / "lm/config.json"},
                              {"output_dir", folder},
                              {"model.objective", objective},
                              {"model.width", "32"},
                              {"model.layers", "1"},
                              {"data.limit", "40"},
                              {"train.max_steps", "30"}}),
                {{"precision", "auto"}}),
        on_gpus());
    const Json on_cpu = parse_json(run({"eval", "--config", folder / "config.json", "--device=cpu",
                                        "--model.pretrained", folder / "model"})
                                       .output,
                                   "the scores");
    EXPECT_NEAR(curve(folder, "valid", "loss").back() / on_cpu["valid"]["loss"].get<double>(), 1,
                0x1p-7);
    expect_same_predictions_on_both(
        predicting(folder / "model", scratch_.write("prompts.txt", prompts)));
  }
}

TEST_F(GpuTasks, ALlamaAndItsAdapterTrainAsOnTheCpu) {
  run({"init", "lm", scratch_ / "lm"});
  const auto training = [&](const char* name, Flags flags) {
    flags.insert({{"config", scratch_ / "lm/config.json"},
                  {"output_dir", scratch_ / name},
                  {"model.architecture", "llama"},
                  {"model.width", "32"},
                  {"model.layers", "1"},
                  {"model.heads", "4"},
                  {"model.kv_heads", "2"},
                  {"data.limit", "8"},
                  {"train.log_every", "1"},
                  {"train.max_steps", "4"},
                  {"train.warmup_steps", "0"}});
    return as_arguments(flags);
  };
  const Flags lora{
      {"model.pretrained", scratch_ / "cpu/model"}, {"lora.rank", "4"}, {"lora.dropout", "0.1"}};
  for (const auto& [cpu, gpu, flags] :
       {std::tuple("cpu", "gpu", Flags()), {"cpu-lora", "gpu-lora", lora}}) {
    run(training(cpu, flags));
    run(on_cuda(training(gpu, flags), {{"precision", "auto"}}), on_gpus());
    for (const char* event : {"train", "valid"}) {
      EXPECT_THAT(curve(scratch_ / gpu, event, "loss"),
                  Pointwise(DoubleNear(0x1p-6), curve(scratch_ / cpu, event, "loss")));
    }
  }
  expect_same_predictions_on_both(predicting(
      scratch_ / "gpu-lora/adapter", scratch_.write("prompts.txt", "On Monday the\nthe pilot\n")));
}

TEST_F(GpuTasks, ATranslatorGoesOnFromTheCpusCheckpointAndSearchesAsItDoes) {
  run({"init", "translation", scratch_ / "sample"});
  const auto training = [&](const char* name, const char* steps) {
    return as_arguments({{"config", scratch_ / "sample/config.json"},
                         {"output_dir", scratch_ / name},
                         {"model.width", "32"},
                         {"model.layers", "1"},
                         {"data.limit", "8"},
                         {"train.schedule", "constant"},
                         {"train.log_every", "1"},
                         {"train.max_steps", steps},
                         {"generate.max_length", "12"}});
  };
  run(training("cpu", "30"));
  run(training("moved", "25"));
  const std::string log = run(on_cuda(training("moved", "30")), on_gpus()).log;
  EXPECT_THAT(curve(scratch_ / "moved", "train", "loss"),
              Pointwise(DoubleNear(1e-3), curve(scratch_ / "cpu", "train", "loss")));
  const Words arguments = predicting(scratch_ / "cpu/model", scratch_ / "sample/valid.en");
  expect_same_search_everywhere(arguments);
  constexpr const char* kWarning = "can overflow fp16";
  EXPECT_EQ(occurrences(log, kWarning), 0);
  EXPECT_EQ(occurrences(run(on_cuda(arguments, {{"precision", "fp16"}}), on_gpus()).log, kWarning),
            1);
}

void expect_training_as_on_the_cpu(const char* family, const char* task, const Flags& more = {}) {
  SCOPED_TRACE(fmt::format("{} in {}", family, task));
  const Scratch scratch;
  const bool writes = task == std::string("translation");
  run({"init", task, scratch / "sample"});
  const auto training = [&](const char* name, Flags flags) {
    flags.insert({{"config", scratch / "sample/config.json"},
                  {"output_dir", scratch / name},
                  {"model.architecture", family},
                  {"model.width", "16"},
                  {"model.layers", "2"},
                  {"model.heads", "2"},
                  // Flash attention draws masks of its own.
                  {"model.dropout", "0"},
                  {"data.limit", "24"},
                  {"train.batch_size", "4"},
                  {"train.log_every", "1"},
                  {"train.max_steps", "3"}});
    flags.insert(more.begin(), more.end());
    if (writes)
      flags.insert({{"generate.max_length", "4"},
                    {"generate.force_end", "true"},
                    {"generate.renormalize", "true"},
                    {"generate.banned_tokens", "5,6"}});
    return as_arguments(flags);
  };
  const Flags lora{{"model.pretrained", scratch / "cpu/model"}, {"lora.rank", "2"}};
  for (const auto& [cpu, gpu, flags] :
       {std::tuple("cpu", "gpu", Flags()), {"cpu-lora", "gpu-lora", lora}}) {
    run(training(cpu, flags));
    run(on_cuda(training(gpu, flags), {{"precision", "auto"}, {"gpu.self_test", "false"}}),
        on_gpus());
    for (const char* event : {"train", "valid"}) {
      EXPECT_THAT(curve(scratch / gpu, event, "loss"),
                  Pointwise(DoubleNear(0x1p-6), curve(scratch / cpu, event, "loss")));
    }
  }
  if (!writes) return;
  Words arguments = predicting(scratch / "cpu/model", scratch / "sample/valid.en");
  arguments.insert(arguments.end(), {"--data.limit=3", "--gpu.self_test=false"});
  expect_same_predictions_on_both(arguments);
}

TEST_F(GpuTasks, OtherFamiliesTrainWithAndWithoutAdaptersAsOnTheCpu) {
  for (const char* family : {"bart", "marian", "mt5"})
    expect_training_as_on_the_cpu(family, "translation");
  for (const char* family : {"bart", "modernbert"})
    expect_training_as_on_the_cpu(family, "classification");
}

TEST_F(GpuTasks, TaggersReadersAndSeveralLabelsTrainAsOnTheCpu) {
  expect_training_as_on_the_cpu("bert", "tagging",
                                {{"model.crf", "true"}, {"data.max_length", "10"}});
  expect_training_as_on_the_cpu("modernbert", "tagging");
  expect_training_as_on_the_cpu("bert", "qa", {{"data.max_length", "20"}});
  expect_training_as_on_the_cpu("bert", "classification",
                                {{"data.label_type", "multi"},
                                 {"train.class_weights", "balanced"},
                                 {"train.label_smoothing", "0.1"}});
}

TEST_F(GpuTasks, BenchReportsTheGpu) {
  const Json report =
      parse_json(run(tiny_bench(scratch_, two_rank_flags()), on_gpus(2)).output, "the report");
  EXPECT_TRUE(report["hardware"].contains("gpu"));
  EXPECT_GT(report["collectives"]["reduce_scatter"]["bytes_per_second"], 0);
  EXPECT_GT(report["peak_memory_bytes"], report["parameters"].get<int>() * 8);
  for (const auto& [name, seconds] : report["phase_seconds"].items()) EXPECT_GE(seconds, 0) << name;
}

TEST_F(GpuTasks, RunningOutOfMemoryNamesTheSettingToLower) {
  // One activation of half a terabyte.
  const Flags flags{{"gpu.self_test", "false"},
                    {"model.ff", "2000000"},
                    {"train.batch_size", "1024"},
                    {"train.micro_batch_tokens", "65536"}};
  EXPECT_THAT(run(tiny_bench(scratch_, flags), on_gpus(), kFailed).log,
              HasSubstr("error: out of GPU memory; lower train.micro_batch_tokens"));
}

TEST_F(GpuTasks, RanksShareAGpuOnlyIfAskedTo) {
  Launch launch{.ranks = 2, .with_gpus = true};
  const std::string visible = environment_variable("CUDA_VISIBLE_DEVICES").value_or("0");
  launch.variables = {fmt::format("CUDA_VISIBLE_DEVICES={}", split(visible, ",").front())};
  const Words arguments = tiny_run(scratch_ / "run", {{"train.max_steps", "5"}});
  const std::string log = run(on_cuda(arguments), launch, kBadInput).log;
  EXPECT_EQ(occurrences(log, "has 2 ranks but 1 GPU(s)"), 1) << log;
  EXPECT_FALSE(fs::exists(scratch_ / "run"));
  run(on_cuda(arguments, {{"gpu.collectives", "mpi"}, {"gpu.bucket_mb", "0.02"}}), launch);
  expect_the_unbroken_curve(scratch_ / "run", 5);

  launch.prelude = "export NCCL_HOSTID=rank-$rank NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1";
  run(on_cuda(tiny_run(scratch_ / "nccl", {{"train.max_steps", "5"}}), two_rank_flags()), launch);
  expect_the_unbroken_curve(scratch_ / "nccl", 5);
}

TEST_F(GpuTasks, ASweepGoesOnAfterOneRankRunsOutOfMemory) {
  run({"init", "lm", scratch_ / "lm"});
  // The last rank has room for one window at a time, but not for its share of the large batch.
  const Flags flags{{"config", scratch_ / "lm/config.json"},
                    {"threads", "1"},
                    {"model.layers", "1"},
                    {"model.width", "8"},
                    {"model.heads", "1"},
                    {"model.ff", gpu_is_simulated() ? "2000" : "200000"},
                    {"data.max_length", "32"},
                    {"eval.batch_size", "1"},
                    {"data.valid", "null"},
                    {"data.test", "null"},
                    {"sweep.keep", "all"},
                    {"train.max_steps", "2"},
                    {"train.micro_batch_tokens", "65536"},
                    {"sweep.grid", R"({"train.batch_size": [210, 3]})"}};
  for (const int ranks : {2, 3}) {
    Launch launch = on_gpus(ranks);
    launch.prelude += fmt::format(
        "[ $rank != {} ] || export NLPTRAIN_SIMULATED_FAULT='little memory' "
        "PYTORCH_CUDA_ALLOC_CONF=per_process_memory_fraction:0.01",
        ranks - 1);
    const fs::path folder = scratch_ / std::to_string(ranks);
    Flags own{{"output_dir", folder}, {"sweep.ranks_per_trial", std::to_string(ranks)}};
    own.insert(flags.begin(), flags.end());
    const std::string log = run(on_cuda({"sweep"}, own), launch, kFailed).log;

    // The costlier trial comes first.
    const std::string cause = fmt::format(R"(out of GPU memory[^(]*\(rank {} on )", ranks - 1);
    EXPECT_THAT(log, ContainsRegex("error: [^ ]+: " + cause + ".*1 of 2 done: [^ ]+ failed.*" +
                                   "2 of 2 done: [^ ]+ finished.*1 of 2 trials failed"));
    const Json trials = read_json_object(folder / "summary.json")["trials"];
    EXPECT_THAT(trials[0]["error"].get<std::string>(), ContainsRegex(cause));
    EXPECT_EQ(trials[1]["status"], "finished");
  }
}

TEST_F(GpuTasks, ARegressionHeadTrainsOnOneExampleAtATimeAndAnswersInFloat32) {
  const fs::path data = scratch_.write("prices.csv", "text,label\na clock,5.5\na tent,6.5\n");
  run(classifier_run(scratch_ / "run", {{"data.train", data},
                                        {"data.valid", data},
                                        {"data.test", "null"},
                                        {"data.valid_fraction", "0"},
                                        {"data.label_type", "number"},
                                        {"eval.metric", "loss"},
                                        {"eval.batch_size", "1"},
                                        {"eval.every", "100"},
                                        {"train.batch_size", "1"},
                                        {"train.max_steps", "100"}}),
      on_gpus());
  for (const Json& line : json_lines(scratch_ / "run/predictions/valid.jsonl")) {
    const double answer = line["prediction"];
    EXPECT_NEAR(answer, 6, 1);
    EXPECT_NE(std::fmod(answer, 0x1p-5), 0) << "bf16 has only such steps between 4 and 8";
  }
}

TEST_F(GpuTasks, WithNoneVisibleCudaIsRefusedAndAutoTakesTheCpu) {
  Launch launch = on_gpus();
  launch.variables = {"CUDA_VISIBLE_DEVICES="};
  const Words arguments = tiny_run(scratch_.path(), {{"train.max_steps", "1"}});
  EXPECT_THAT(run(on_cuda(arguments), launch, kBadInput).log,
              HasSubstr("device: no GPU was found: "));
  EXPECT_THAT(run(arguments, launch).log, HasSubstr("so this runs on the CPU"));
}

TEST_F(GpuTasks, ADivergedRunStopsOnAllRanks) {
  const Flags flags{{"train.lr", "1e30"}, {"train.max_skipped_steps", "3"}};
  const std::string log =
      run(on_cuda(tiny_run(scratch_.path(), flags), two_rank_flags()), on_gpus(2), kFailed).log;
  EXPECT_EQ(occurrences(log, "not finite for 3 steps in a row"), 1) << log;
}

}  // namespace
}  // namespace nlptrain::testing
