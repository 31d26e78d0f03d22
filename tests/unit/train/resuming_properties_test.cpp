#include <ATen/ops/zeros.h>
#include <gmock/gmock.h>

#include "nlptrain/ops/tensors.h"
#include "nlptrain/parallel/buckets.h"
#include "nlptrain/parallel/partition.h"
#include "nlptrain/train/run.h"
#include "support/rank_properties.h"
#include "support/scratch.h"

namespace nlptrain::train {
namespace {

using testing::Draws;
using testing::world;

constexpr std::int64_t kBatchSize = 4;

std::vector<nn::ParameterSpec> draw_model(Draws& draw) {
  std::vector<nn::ParameterSpec> specs(draw.between(1, 5));
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const std::int64_t blocks = draw.size(1, 3);
    for (std::int64_t block = 0; block < blocks; ++block)
      specs[i].names.push_back(fmt::format("layer.{}.block.{}", i, block));
    specs[i].shape = {blocks * draw.size(1, 40)};
    if (draw.coin()) specs[i].shape.push_back(draw.size(1, 40));
    specs[i].deviation = 1;
    specs[i].role = {.group = draw.coin() ? 1 : 0, .frozen = i > 0 && draw.between(0, 3) == 0};
  }
  return specs;
}

// A linear loss. Each example's gradient is of small whole numbers that change with the epoch, so a
// step's sum is exact, and equal on any number of ranks.
class LinearSplit final : public Split {
 public:
  LinearSplit(const std::vector<nn::ParameterSpec>& model, std::int64_t examples,
              nn::Parameters& parameters)
      : examples_(examples) {
    for (const nn::ParameterSpec& spec : model) weights_.push_back(parameters.declare(spec));
  }

  [[nodiscard]] std::int64_t size() const override { return examples_; }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override { return 1 + example % 3; }
  [[nodiscard]] std::int64_t labels(std::int64_t) const override { return 1; }
  [[nodiscard]] std::int64_t flops(std::int64_t) const override { return 1; }
  [[nodiscard]] Json description() const override { return {{"fingerprint", "linear"}}; }
  [[nodiscard]] Batch collate(const data::Indices& examples, const EpochKey& epoch) const override {
    Batch batch;
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      const at::Tensor& slopes = batch.targets.emplace_back(at::zeros(weights_[i].sizes()));
      for (const std::int64_t example : examples) {
        const RandomKey key = epoch.value_or(RandomKey()).with(example).with(i);
        std::uint32_t counter = 0;
        for (float& slope : ops::floats_of(slopes))
          slope += static_cast<float>(key.draw(counter++) % 9) - 4;
      }
    }
    return batch;
  }
  [[nodiscard]] at::Tensor loss(const Batch& batch, const LossWeights& weights) const override {
    at::Tensor total = weights_.front().new_zeros({});
    for (std::size_t i = 0; i < weights_.size(); ++i)
      total = total.add(weights_[i].mul(batch.targets[i]).sum());
    return total.mul(weights.scale);
  }

 private:
  std::int64_t examples_;
  std::vector<at::Tensor> weights_;
};

class LinearTask final : public Task {
 public:
  LinearTask(const std::vector<nn::ParameterSpec>& model, std::int64_t examples, int ranks,
             RandomKey weights_key, bool is_reproducible)
      : train_(model, examples, parameters_) {
    parameters_.allocate({.ranks = ranks, .is_reproducible = is_reproducible});
    for (const nn::NamedTensor& tensor : parameters_.tensors()) nn::initialise(tensor, weights_key);
  }

  [[nodiscard]] nn::Parameters& parameters() override { return parameters_; }
  [[nodiscard]] const Split* split(const std::string& name) const override {
    return name == "train" ? &train_ : nullptr;
  }
  [[nodiscard]] std::string model_fingerprint() const override { return "linear"; }
  [[nodiscard]] std::int64_t activation_bytes(const nn::Keeping&) const override { return 1; }
  void describe_model(const fs::path& folder) const override {
    write_file(folder / "config.json", R"({"nlptrain_format_version": 1})");
  }

 private:
  nn::Parameters parameters_;
  LinearSplit train_;
};

// One run, which may be taken up again by other ranks.
struct Course {
  explicit Course(Draws& draw)
      : model(draw_model(draw)),
        examples(kBatchSize * draw.between(1, 4)),
        config{.seed = draw.between(0, 1000),
               .train = {.batch_size = kBatchSize,
                         .groups = {{"lr", {optim::ScheduleShape::kConstant, 0.1}},
                                    {"decoder_lr", {optim::ScheduleShape::kConstant, 0.03}}}}} {
    config.train.optimizer.weight_decay = 0.01;
    config.train.micro_batch_tokens = draw.between(1, 12);
    config.train.save_every = draw.between(0, 3);
  }

  // This rank's weights, once the run in `folder` has come to `step`.
  [[nodiscard]] std::vector<float> train_to(std::int64_t step, const comm::Communicator& ranks,
                                            const fs::path& folder, RandomKey weights_key) const {
    RunConfig own = config;
    own.output_dir = folder;
    own.train.max_steps = step;
    LinearTask task(model, examples, ranks.size(), weights_key, config.train.virtual_ranks > 0);
    run_training(
        {ranks, task, own, {.config = {{"task", "linear"}}, .environment = Json::object()}});
    std::vector<float> weights;
    for (const nn::NamedTensor& tensor : task.parameters().tensors())
      std::ranges::copy(ops::floats_of(tensor.values), std::back_inserter(weights));
    return weights;
  }

  std::vector<nn::ParameterSpec> model;
  std::int64_t examples;
  RunConfig config;
};

using Weights = std::vector<float>;

// This rank's weights after three legs on any ranks, and after an unbroken run on one rank.
std::pair<Weights, Weights> broken_and_unbroken(const Course& course, Draws& draw) {
  const testing::Scratch scratch;
  const fs::path shared = comm::broadcast_text(world(), scratch / "broken");
  const RandomKey first_weights = draw.key();
  const auto alone = world().split(world().rank());

  std::int64_t step = 0;
  Weights weights;
  for (const bool is_last : {false, false, true}) {
    // Later legs start from other weights, which only the checkpoint can put right.
    const RandomKey weights_key = step == 0 ? first_weights : draw.key();
    step += draw.between(1, 5);
    const std::int64_t ranks = is_last ? world().size() : draw.between(1, world().size());
    const auto group = world().split(world().rank() < ranks ? 0 : 1);
    if (world().rank() < ranks) weights = course.train_to(step, *group, shared, weights_key);
  }
  return {weights, course.train_to(step, *alone, scratch / "unbroken", first_weights)};
}

TEST(CheckpointProperty, ARunResumedAnywhereOnAnyRanksGivesEveryRankTheUnbrokenRunsWeights) {
  testing::for_random_cases_on_all_ranks(8, [](Draws& draw) {
    const auto [broken, unbroken] = broken_and_unbroken(Course(draw), draw);
    EXPECT_EQ(broken, unbroken);
  });
}

// Its sums over a tensor are taken shard by shard, so there the rank count shows in the rounding.
TEST(CheckpointProperty, AdafactorGivesThemTooUpToRounding) {
  testing::for_random_cases_on_all_ranks(8, [](Draws& draw) {
    Course course(draw);
    course.config.train.optimizer.method = optim::Method::kAdafactor;
    course.config.train.save_in_background = draw.coin();
    const auto [broken, unbroken] = broken_and_unbroken(course, draw);
    EXPECT_THAT(broken, ::testing::Pointwise(::testing::FloatNear(1e-5F), unbroken));
  });
}

TEST(CheckpointProperty, WithVirtualRanksAdafactorAndClippingGiveThemExactly) {
  testing::for_random_cases_on_all_ranks(8, [](Draws& draw) {
    Course course(draw);
    course.config.train.optimizer.method = optim::Method::kAdafactor;
    course.config.train.optimizer.clip_norm = 1;
    course.config.train.virtual_ranks = draw.between(1, 5);
    const auto [broken, unbroken] = broken_and_unbroken(course, draw);
    EXPECT_EQ(broken, unbroken);
  });
}

TEST(ShardingProperty, EachTrainedElementHasOneOwnerAndAPlaceOfItsOwn) {
  using enum parallel::Partition::Buffer;
  testing::for_random_cases(100, [](Draws& draw) {
    nn::Parameters parameters;
    for (nn::ParameterSpec spec : draw_model(draw)) {
      if (draw.coin()) spec.layer = parameters.declare_layer(spec.names.front());
      parameters.declare(spec);
    }
    parameters.allocate({static_cast<int>(draw.size(1, 6)), draw.coin(), draw.coin()});
    const parallel::Partition partition(parameters, draw.between(1, 5000));
    for (const auto buffer : {kFlat, kOwned}) {
      const std::int64_t room =
          buffer == kFlat ? parameters.values().numel() : partition.owned_size();
      const at::Tensor uses = at::zeros({parameters.placement().ranks, room});
      for (const nn::NamedTensor& tensor : parameters.tensors()) {
        if (!tensor.offset) continue;
        std::int64_t covered = 0;
        for (const parallel::Slice& slice :
             partition.slices({*tensor.offset, tensor.values.numel()}, buffer)) {
          EXPECT_EQ(slice.first, std::exchange(covered, covered + slice.size));
          uses[slice.rank].narrow(0, slice.held, slice.size).add_(1);
        }
        EXPECT_EQ(covered, tensor.values.numel());
      }
      EXPECT_EQ(uses.sum().item<float>(), parameters.census().trained);
      EXPECT_EQ(uses.max().item<float>(), 1);
    }
  });
}

}  // namespace
}  // namespace nlptrain::train
