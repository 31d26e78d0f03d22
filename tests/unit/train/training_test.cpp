// The engine under mpirun, with a task simple enough to work out by hand.

#include <gmock/gmock.h>

#include <cmath>

#include "nlptrain/checkpoint/checkpoints.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/io/hdf5_file.h"
#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/train/evaluation.h"
#include "nlptrain/train/run.h"
#include "nlptrain/train/stepper.h"
#include "support/ranks.h"
#include "support/scratch.h"

namespace nlptrain::train {
namespace {

using ::testing::HasSubstr;
using testing::message_of;
using testing::world;

constexpr std::int64_t kWeights = 100;

// Each label of example i has the loss (i + 1) * (1 + the sum of the weights), so every weight's
// gradient is the mean of i + 1 over the step's labels. Examples have 2 and 50 labels in turn.
class ToySplit final : public Split, public Predictor {
 public:
  ToySplit(std::int64_t examples, at::Tensor weights)
      : examples_(examples), weights_(std::move(weights)) {}

  [[nodiscard]] std::int64_t size() const override { return examples_; }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override { return labels(example); }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return example % 2 == 0 ? 2 : 50;
  }
  [[nodiscard]] std::int64_t flops(std::int64_t example) const override {
    return 10 * labels(example);
  }
  [[nodiscard]] Json description() const override { return {{"fingerprint", "toy"}}; }
  [[nodiscard]] Batch collate(const data::Indices& examples, const EpochKey&) const override {
    double factor = 0;
    for (const std::int64_t i : examples)
      factor += i == poisoned ? std::nan("") : static_cast<double>((i + 1) * labels(i));
    return {.targets = {weights_.new_full({}, factor)}};
  }
  [[nodiscard]] at::Tensor loss(const Batch& batch, const LossWeights& weights) const override {
    return weights_.sum().add(1).mul(batch.targets.front()).mul(weights.scale);
  }
  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override {
    return {examples.begin(), examples.end()};
  }
  [[nodiscard]] Json reference(std::int64_t) const override { return nullptr; }
  [[nodiscard]] Json score(const data::Indices&,
                           const std::vector<Json>& predictions) const override {
    return {{"seen", predictions}};
  }
  [[nodiscard]] std::string native_line(std::int64_t, const Json&) const override { return ""; }

  std::int64_t poisoned = -1;

 private:
  std::int64_t examples_;
  at::Tensor weights_;
};

class Toy final : public Task {
 public:
  explicit Toy(std::int64_t examples)
      : train_(examples, nn::Scope(parameters_, "", {}).zeros("weights", kWeights)) {
    parameters_.allocate({world().size()});
  }

  [[nodiscard]] nn::Parameters& parameters() override { return parameters_; }
  [[nodiscard]] const Split* split(const std::string& name) const override {
    return name == "train" ? &train_ : nullptr;
  }
  [[nodiscard]] std::string model_fingerprint() const override { return "toy"; }
  [[nodiscard]] std::int64_t activation_bytes(const nn::Keeping&) const override { return 1; }
  void describe_model(const fs::path&) const override {}

  void poison(std::int64_t example) { train_.poisoned = example; }

 private:
  nn::Parameters parameters_;
  ToySplit train_;
};

RunConfig config_of(std::int64_t batch_size, double rate) {
  return {.train = {.batch_size = batch_size,
                    .max_steps = 30,
                    .groups = {{"lr", {optim::ScheduleShape::kConstant, rate}}},
                    .shuffle = false}};
}

// The root's scratch folder, as all ranks know it.
fs::path shared(const testing::Scratch& scratch) {
  return comm::broadcast_text(world(), scratch.path());
}

TEST(Stepper, DividesByTheStepsOwnLabelsHoweverItIsCut) {
  for (const std::int64_t budget : {1, 60, 1000}) {
    Toy toy(6);
    RunConfig config = config_of(4, 0);
    config.train.micro_batch_tokens = budget;
    Stepper stepper(world(), toy, config, 1);
    checkpoint::RunState state;
    for (const double mean : {(1 * 2 + 2 * 50 + 3 * 2 + 4 * 50) / 104.0, (5 * 2 + 6 * 50) / 52.0}) {
      const StepReport report = stepper.step(state);
      EXPECT_NEAR(report.loss, mean, 1e-5);
      EXPECT_NEAR(report.gradient_norm / std::sqrt(kWeights), mean, 1e-5);
    }
  }
}

TEST(Stepper, AllRanksSkipAStepThatIsNotFiniteOnOne) {
  Toy toy(4);
  toy.poison(0);
  const RunConfig config = config_of(2, 0.5);
  Stepper stepper(world(), toy, config, 1);
  checkpoint::RunState state;
  EXPECT_TRUE(stepper.step(state).skipped);
  EXPECT_THAT(ops::floats_of(toy.parameters().values()), ::testing::Each(0));
  // Adam's first update moves every weight by the rate, if the moments are still untouched.
  EXPECT_FALSE(stepper.step(state).skipped);
  EXPECT_THAT(ops::floats_of(toy.parameters().values()).first(kWeights),
              ::testing::Each(::testing::FloatNear(-0.5F, 1e-6F)));
  EXPECT_EQ(state.to_json(), (checkpoint::RunState{.step = 2, .updates = 1}.to_json()));
}

TEST(Training, EndsAfterARunOfSkippedSteps) {
  const testing::Scratch scratch;
  Toy toy(1);
  toy.poison(0);
  RunConfig config = config_of(1, 0.5);
  config.output_dir = shared(scratch);
  config.train.save_every = 1;
  EXPECT_THAT(
      message_of<Error>([&] { run_training({world(), toy, config, {.config = Json::object()}}); }),
      HasSubstr("10 steps in a row"));
  EXPECT_FALSE(fs::exists(config.output_dir / "results.json"));
  EXPECT_FALSE(fs::exists(config.output_dir / "checkpoints"));
}

TEST(Evaluation, CountsEachExampleOnceAndKeepsTheOrder) {
  Toy toy(7);
  for (const std::int64_t batch_size : {1, 2, 16}) {
    const Json scores = evaluate(world(), toy.parameters(), *toy.split("train"),
                                 {data::first_indices(7), batch_size})
                            .scores;
    EXPECT_EQ(scores["examples"], 7);
    EXPECT_EQ(scores["seen"], Json(data::first_indices(7)));
    EXPECT_DOUBLE_EQ(scores["loss"], ((1 + 3 + 5 + 7) * 2 + (2 + 4 + 6) * 50) / 158.0);
  }
}

TEST(Checkpoints, ANewerFormatIsRefusedRatherThanPassedOver) {
  const testing::Scratch scratch;
  const fs::path folder = shared(scratch);
  Toy toy(2);
  const RunConfig config = config_of(2, 0.5);
  Stepper stepper(world(), toy, config, 1);
  checkpoint::Checkpoints checkpoints(folder, Json::object(), world(), toy.parameters(),
                                      stepper.optimizer());
  checkpoints.save({.step = 1}, 0);
  comm::on_root(world(), [&] {
    const std::string manifest = R"({"format_version": 1000})";
    io::Hdf5File file(folder / "step-00000002.h5", io::Hdf5File::Mode::kCreate);
    const std::string digest = Hasher().add(manifest).hex();
    file.append("manifest", io::Element::kByte, std::as_bytes(std::span(manifest)));
    file.append("manifest_digest", io::Element::kByte, std::as_bytes(std::span(digest)));
    file.close();
  });
  EXPECT_THAT(message_of([&] { return checkpoints.restore(); }), HasSubstr("upgrade nlptrain"));
}

}  // namespace
}  // namespace nlptrain::train
