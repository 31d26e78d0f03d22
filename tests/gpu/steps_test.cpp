// Training steps of every task, on made-up examples.

#include <ATen/ops/ones.h>
#include <gmock/gmock.h>

#include "gpu/on_gpu.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/train/stepper.h"
#include "support/ranks.h"
#include "support/scratch.h"
#include "support/tensors.h"

namespace nlptrain::train {
namespace {

using ops::Precision;
using testing::world;

constexpr int kSteps = 4;

Json merged(Json values, const Json& changes) {
  values.update(changes);
  return values;
}

// A tiny task on the process's present device.
class Trial {
 public:
  // With 11, the last step of an epoch has one example, which leaves ranks idle.
  explicit Trial(const Json& changes, std::int64_t examples = 11)
      : settings_({{"", merged({{"model", {{"layers", 2}, {"width", 20}, {"heads", 2}, {"ff", 24}}},
                                {"data.max_length", 12},
                                {"bench.vocabulary", 50},
                                {"train", {{"batch_size", 5}, {"max_steps", 99}, {"lr", 1e-3}}},
                                {"train.schedule", "constant"},
                                {"train.warmup_steps", 0},
                                {"train.weight_decay", 0.1},
                                {"train.clip_norm", 0.5},
                                // Or Adam would blow rounding errors up where a gradient is zero.
                                {"train.adam_epsilon", 1e-4}},
                               changes)}}) {
    settings_.synthetic().examples = examples;
    task_ = settings_.task().load({.ranks = world(),
                                   .seed = 1,
                                   .cache_folder = comm::broadcast_text(world(), cache_.path()),
                                   .sources = sources_,
                                   .synthetic = &settings_.synthetic(),
                                   .train = settings_.common().run.train});
    stepper_ = std::make_unique<Stepper>(world(), *task_, settings_.common().run, world().size());
  }

  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { ops::set_deterministic(false); }

  std::vector<StepReport> take_steps(int count) {
    std::vector<StepReport> reports;
    reports.reserve(count);
    while (count-- > 0) reports.push_back(stepper_->step(state, /*next_follows=*/count > 0));
    return reports;
  }
  [[nodiscard]] std::int64_t replays() const { return stepper_->replays(); }
  [[nodiscard]] at::Tensor weights() const { return task_->parameters().values().cpu().clone(); }

  checkpoint::RunState state;

 private:
  testing::Scratch cache_;
  remote::Sources sources_{remote::Config()};
  cli::Settings settings_;
  std::unique_ptr<Task> task_;
  std::unique_ptr<Stepper> stepper_;
};

void expect_same_curve(const std::vector<StepReport>& actual,
                       const std::vector<StepReport>& expected, double tolerance) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NEAR(actual[i].loss / expected[i].loss, 1, tolerance) << "step " << i + 1;
    EXPECT_NEAR(actual[i].gradient_norm / expected[i].gradient_norm, 1, tolerance)
        << "step " << i + 1;
  }
}

// A name and a config.
using Case = std::pair<std::string, std::string>;

class GpuStepsOverRanks : public testing::OnGpu, public ::testing::WithParamInterface<Case> {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    // Several buckets. The character model is large at any width.
    gpu_.config.bucket_megabytes = task().contains("data.tokens") ? 10 : 0.004;
  }
  static Json task() { return Json::parse(GetParam().second); }
};

TEST_P(GpuStepsOverRanks, FollowTheCpuInFloat32WithDropoutOn) {
  use_cpu();
  Trial cpu(task());
  const std::vector<StepReport> expected = cpu.take_steps(kSteps);
  use_gpu(Precision::kFloat32);
  Trial gpu(
      merged(task(), {{"train.micro_batch_tokens", 30}, {"train.recompute", world().size() == 2}}));
  expect_same_curve(gpu.take_steps(kSteps), expected, 1e-4);
  EXPECT_TRUE(testing::is_close(gpu.weights(), cpu.weights(), 1e-4));
  EXPECT_EQ(gpu.state.to_json(), cpu.state.to_json());
}

TEST_P(GpuStepsOverRanks, FollowTheCpuIn16BitsAndNeverMakeTheHostWait) {
  const Json values = merged(task(), {{"model.dropout", 0}});
  use_cpu();
  const std::vector<StepReport> expected = Trial(values).take_steps(2);
  for (const auto& [precision, tolerance] :
       {std::pair(Precision::kBfloat16, 0x1p-5), {Precision::kFloat16, 0x1p-8}}) {
    use_gpu(precision);
    Trial gpu(values);
    gpu.state.loss_scale = 256;
    const testing::ForbidWaiting guard;
    expect_same_curve(gpu.take_steps(2), expected, tolerance);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Tasks, GpuStepsOverRanks,
    ::testing::Values(
        Case{"summariser", R"({"task": "summarization", "data.max_target_length": 6,
                               "model.decoder": {"layers": 2, "heads": 4, "ff": 16},
                               "bench.min_length": 4, "train.decoder_lr": 2e-3})"},
        Case{"translator", R"({"task": "translation", "data.max_target_length": 9,
                               "bench.min_length": 3, "bench.min_target_length": 3,
                               "train.optimizer": "adafactor"})"},
        Case{"classifier", R"({"task": "classification", "bench.min_length": 3})"},
        Case{"regression",
             R"({"task": "glue", "data.name": "STS-B", "model.freeze_encoder": true})"},
        Case{"one_number", R"({"task": "glue", "data.name": "STS-B", "train.batch_size": 1})"},
        Case{"causal", R"({"task": "lm"})"},
        Case{"chat", R"({"task": "chat", "bench.min_length": 3})"},
        Case{"masked", R"({"task": "lm", "model.objective": "masked"})"},
        Case{"characters", R"({"task": "lm", "data.tokens": "chars", "data.max_length": 2,
                               "train.lr": 1e-5})"}),
    [](const auto& one) { return one.param.first; });

class GpuShardingOverRanks : public GpuStepsOverRanks {};

TEST_P(GpuShardingOverRanks, FollowsTheCpuWithAndWithoutVirtualRanks) {
  use_cpu();
  const std::vector<StepReport> expected = Trial(task()).take_steps(3);
  use_gpu(Precision::kFloat32);
  for (const int virtual_ranks : {0, 2}) {
    Trial gpu(
        merged(task(), {{"train.shard", "parameters"}, {"train.virtual_ranks", virtual_ranks}}));
    expect_same_curve(gpu.take_steps(3), expected, 1e-4);
  }
}

TEST_P(GpuShardingOverRanks, RoundsIn16BitsAsAWholeModelDoesAndNeverMakesTheHostWait) {
  use_gpu(Precision::kBfloat16);
  const auto curve = [&](const char* shard) {
    Trial trial(merged(task(), {{"train.shard", shard}, {"train.virtual_ranks", 2}}));
    const testing::ForbidWaiting guard;
    return trial.take_steps(3);
  };
  expect_same_curve(curve("parameters"), curve("optimizer"), 0);
}

INSTANTIATE_TEST_SUITE_P(
    Tasks, GpuShardingOverRanks,
    ::testing::Values(Case{"translator", R"({"task": "translation", "data.max_target_length": 9,
                               "bench.min_length": 3, "train.optimizer": "adafactor"})"},
                      Case{"causal", R"({"task": "lm", "model.layers": 3})"},
                      Case{"muon", R"({"task": "lm", "train.optimizer": "muon"})"}),
    [](const auto& one) { return one.param.first; });

class GpuGraphsOverRanks : public GpuStepsOverRanks {
 protected:
  // Batches of one shape come again, with other lengths and tokens.
  static constexpr int kGraphSteps = 9;

  std::vector<StepReport> curve(Precision precision, bool graphs, const Json& changes) {
    gpu_.config.graphs = graphs;
    use_gpu(precision);
    Trial trial(merged(task(), changes), /*examples=*/16);
    trial.state.loss_scale = 256;
    const testing::ForbidWaiting guard;
    std::vector<StepReport> reports = trial.take_steps(kGraphSteps - 3);
    // Which starts from another verdict.
    for (const StepReport& later : trial.take_steps(3)) reports.push_back(later);
    EXPECT_EQ(comm::sum(world(), static_cast<double>(trial.replays())) > 1, graphs);
    return reports;
  }
};

TEST_P(GpuGraphsOverRanks, FillerAndReplaysChangeNoResult) {
  const Json batches{{"train.batch_size", 8}};
  expect_same_curve(curve(Precision::kFloat32, true, batches),
                    curve(Precision::kFloat32, false, batches), 1e-4);
  if (world().size() > 1) return;
  const Json accumulating =
      merged(batches, {{"model.dropout", 0}, {"train.micro_batch_tokens", 50}});
  expect_same_curve(curve(Precision::kFloat16, true, accumulating),
                    curve(Precision::kFloat16, false, accumulating), 0x1p-8);
}

INSTANTIATE_TEST_SUITE_P(
    Tasks, GpuGraphsOverRanks,
    ::testing::Values(
        Case{"summariser", R"({"task": "summarization", "data.max_target_length": 6,
                               "model.decoder": {"layers": 1, "heads": 4, "ff": 16},
                               "bench.min_length": 9, "bench.min_target_length": 5})"},
        Case{"translator",
             R"({"task": "translation", "data.max_target_length": 9, "model.width": 16,
                               "model.layers": 1, "bench.min_length": 9, "bench.min_target_length": 7})"},
        Case{"classifier", R"({"task": "classification", "bench.min_length": 7})"},
        Case{"bart_classifier", R"({"task": "classification", "bench.min_length": 7,
                                    "model.architecture": "bart", "model.layers": 1})"},
        Case{"modernbert", R"({"task": "classification", "bench.min_length": 7,
                               "model.architecture": "modernbert"})"},
        Case{"causal", R"({"task": "lm", "model.layers": 1})"},
        Case{"chat", R"({"task": "chat", "bench.min_length": 9, "lora.rank": 2})"},
        Case{"masked", R"({"task": "lm", "model.objective": "masked", "model.layers": 1})"}),
    [](const auto& one) { return one.param.first; });

using GpuGraphs = testing::OnGpu;

TEST_F(GpuGraphs, AReplayDrawsTheFlashMasksThatAResumedRunsFirstPassDoes) {
  gpu_.config.graphs = true;
  use_gpu(Precision::kBfloat16);
  const Json values{{"task", "lm"}, {"model.dropout", 0.3}, {"train.lr", 1e-30}};
  Trial unbroken(values, /*examples=*/25);
  const std::vector<StepReport> reports = unbroken.take_steps(4);
  Trial resumed(values, /*examples=*/25);
  resumed.state.step = 3;
  expect_same_curve(resumed.take_steps(1), {reports.back()}, 1e-4);
  EXPECT_EQ(std::pair(unbroken.replays(), resumed.replays()), std::pair(3L, 0L));
}

using GpuLossScaleOverRanks = testing::OnGpu;

TEST_F(GpuLossScaleOverRanks, FallsUntilGradientsFitThenRisesAgain) {
  use_gpu(Precision::kFloat16);
  Trial trial(Json{{"task", "lm"}});
  const at::Tensor before = trial.weights();
  trial.state.loss_scale = 0x1p30F;
  for (const StepReport& report : trial.take_steps(3)) EXPECT_TRUE(report.overflowed);
  EXPECT_TRUE(trial.weights().equal(before));
  EXPECT_EQ(trial.state.to_json(),
            (checkpoint::RunState{.step = 3, .loss_scale = 0x1p27F}.to_json()));

  trial.state.loss_scale = 8;
  trial.state.updates_at_this_scale = kernels::kUpdatesBeforeRaisingScale - 2;
  std::vector<double> scales;
  for (const StepReport& report : trial.take_steps(3)) scales.push_back(report.loss_scale);
  EXPECT_THAT(scales, ::testing::ElementsAre(8, 16, 16));
  EXPECT_EQ(trial.state.updates, 3);
  EXPECT_FALSE(trial.weights().equal(before));
}

TEST_F(GpuLossScaleOverRanks, AnOverflowLeavesAdafactorAndMuonAsTheyWere) {
  use_gpu(Precision::kFloat16);
  for (const char* optimizer : {"adafactor", "muon"}) {
    const Json values{
        {"task", "translation"}, {"data.max_target_length", 9}, {"train.optimizer", optimizer}};
    Trial trial(values);
    const at::Tensor before = trial.weights();
    trial.state.loss_scale = 0x1p30F;
    EXPECT_TRUE(trial.take_steps(1).front().overflowed);
    EXPECT_TRUE(trial.weights().equal(before));

    Trial unharmed(values);
    for (Trial* one : {&trial, &unharmed}) {
      one->state = {.loss_scale = 8};
      one->take_steps(1);
    }
    EXPECT_TRUE(testing::is_close(trial.weights(), unharmed.weights(), 1e-4)) << optimizer;
  }
}

using GpuWaiting = testing::OnGpu;

// Without this, a guard that saw nothing would pass the test of steps.
TEST_F(GpuWaiting, IsNoticedByTheGuard) {
  const at::Tensor values = at::ones({2}).to(gpu_.device);
  const testing::ForbidWaiting guard;
  EXPECT_THROW(values.sum().item<float>(), c10::Error);
  EXPECT_THROW(values.cpu(), c10::Error);
}

}  // namespace
}  // namespace nlptrain::train
