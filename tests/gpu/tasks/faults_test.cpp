// The program on a simulated GPU with a planted fault.

#include <gmock/gmock.h>

#include "gpu/tasks/on_gpus.h"
#include "nlptrain/core/system.h"

namespace nlptrain::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// On the last rank alone.
Launch with_fault(const std::string& fault, int ranks = kAlone) {
  return {.ranks = ranks,
          .with_gpus = true,
          .prelude = fmt::format("[ $rank != {} ] || export NLPTRAIN_SIMULATED_FAULT='{}'",
                                 std::max(ranks - 1, 0), fault)};
}

std::string blame(const std::string& operation, int gpu) {
  return fmt::format(
      R"(error: self-test: .*{}.* is wrong on GPU {} \(simulated GPU.* of {}: off by)", operation,
      gpu, host_name());
}

TEST(SelfTest, NamesTheOperationOfEachFaultyKernelBeforeAnyStep) {
  const Flags padded{{"gpu.flash_attention", "false"}};
  const Flags adafactor{{"train.optimizer", "adafactor"}};
  const std::vector<std::tuple<std::string, std::string, Flags>> cases{
      {"matmul", "the matmul", {}},
      {"AddColumnSums", "a gradient of the matmul", {}},
      {"Drop", "dropout", {}},
      {"Activate", "the activation", {}},
      {"AddNormForward", "the output of the residual sum and norm", {}},
      {"AddNormBackward", "a gradient of the residual sum and norm", {}},
      {"flash masks", "flash attention's dropout", {}},
      {"MoveHeads", "padded attention", padded},
      {"AttentionWeights", "padded attention", padded},
      {"CrossEntropy", "the cross-entropy", {}},
      {"JudgeStep", "the gradients' norm", {}},
      {"AdamW", "AdamW's update", {}},
      {"AdafactorPass", "Adafactor's update", adafactor}};
  for (auto [fault, operation, flags] : cases) {
    SCOPED_TRACE(fault);
    const Scratch scratch;
    flags["precision"] = "bf16";
    EXPECT_THAT(run(on_cuda(tiny_run(scratch.path()), flags), with_fault(fault), kFailed).log,
                ContainsRegex(blame(operation, 0)));
    EXPECT_EQ(names_in(scratch.path()), Words());
  }
}

TEST(SelfTest, CoversRotaryPositions) {
  const Scratch scratch;
  const Words arguments =
      tiny_bench(scratch, {{"model.architecture", "llama"}, {"lora.rank", "2"}});
  EXPECT_THAT(run(arguments, with_fault("Rotate"), kFailed).log,
              ContainsRegex(blame("the rotary embedding", 0)));
}

TEST(SelfTest, CoversShortAttention) {
  const Scratch scratch;
  const Words arguments =
      tiny_bench(scratch, {{"task", "translation"}, {"data.max_target_length", "9"}});
  EXPECT_THAT(run(arguments, with_fault("ShortAttention"), kFailed).log,
              ContainsRegex(blame("short attention", 0)));
}

TEST(SelfTest, NamesTheOneFaultyGpuOfAJob) {
  for (const auto& [fault, operation] : {std::pair("Activate", "the activation"),
                                         {"reduce-scatter", "the reduce-scatter"},
                                         {"all-gather", "the all-gather"}}) {
    const Scratch scratch;
    const std::string log =
        run(on_cuda(tiny_run(scratch.path())), with_fault(fault, 2), kFailed).log;
    EXPECT_THAT(log, ContainsRegex(blame(operation, 1)));
    EXPECT_EQ(occurrences(log, "error: "), 1) << log;
  }
}

TEST(SelfTest, GuardsPredictionsUnlessTurnedOff) {
  const Scratch scratch;
  run(tiny_run(scratch / "run", {{"train.max_steps", "1"}}));
  const Words arguments{
      "predict",  "--model", scratch / "run/model", "--input", sample() / "5.jsonl",
      "--output", "-"};
  const Outcome refused =
      run(on_cuda(arguments, {{"precision", "bf16"}}), with_fault("matmul"), kFailed);
  EXPECT_THAT(refused.log, ContainsRegex(blame("the matmul", 0)));
  EXPECT_EQ(refused.output, "");
  EXPECT_NE(run(on_cuda(arguments, {{"precision", "bf16"}, {"gpu.self_test", "false"}}),
                with_fault("matmul"))
                .output,
            "");
}

TEST(SelfTest, EndsASweepRatherThanFailEveryTrial) {
  const Scratch scratch;
  Words arguments = tiny_run(scratch.path(), {{"sweep.grid", R"({"seed": [1, 2, 3, 4]})"}});
  arguments.insert(arguments.begin(), "sweep");
  const std::string log = run(on_cuda(arguments), with_fault("Activate", 2), kFailed).log;
  EXPECT_THAT(log, ContainsRegex(blame("the activation", 1)));
  EXPECT_THAT(log, Not(HasSubstr(" failed on ")));
}

TEST(NcclFailure, NamesSlurmsFlagsIfEachRankSeesOnlyItsOwnGpu) {
  const Scratch scratch;
  Launch launch{
      .ranks = 2, .with_gpus = true, .variables = {"NLPTRAIN_SIMULATED_FAULT=no peer access"}};
  const auto log = [&] { return run(tiny_bench(scratch, {}), launch, kFailed).log; };
  EXPECT_THAT(log(), ::testing::AllOf(HasSubstr("error: starting NCCL: NCCL error: "),
                                      Not(HasSubstr("--gpu-bind"))));
  launch.prelude = "export CUDA_VISIBLE_DEVICES=$rank";
  EXPECT_THAT(log(), ContainsRegex("NCCL error: .*--gpus-per-node and --gpu-bind=none"));
}

}  // namespace
}  // namespace nlptrain::testing
