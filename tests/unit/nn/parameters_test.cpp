#include "nlptrain/nn/parameters.h"

#include <gmock/gmock.h>

#include "nlptrain/nn/scope.h"
#include "nlptrain/nn/weight_files.h"
#include "support/scratch.h"
#include "support/tensors.h"

namespace nlptrain::nn {
namespace {

using ::testing::HasSubstr;
using testing::message_of;

TEST(Parameters, AreViewsOfFlatBuffersThatDivideIntoShards) {
  Parameters parameters;
  const Scope scope(parameters, "m.", {});
  const Linear joint = scope.linear({"a", "b"}, 3, 5);
  const Linear second = scope.part_of(joint, 5, 5);
  const at::Tensor frozen = Scope(parameters, "", {.frozen = true}).zeros("frozen", 10000);
  parameters.allocate({.ranks = 7});
  parameters.allocate_gradients();

  EXPECT_EQ(parameters.values().numel() % 7, 0);
  EXPECT_LT(parameters.values().numel(), 10000);
  EXPECT_FALSE(frozen.requires_grad());
  const NamedTensor& stored = parameters.tensors()[1];
  EXPECT_EQ(stored.name, "m.b.weight");
  const std::int64_t offset = stored.offset.value_or(0);
  parameters.values()[offset].fill_(2);
  EXPECT_EQ(joint.weight[5][0].item<float>(), 2);
  second(joint.weight.new_full({1, 3}, 4)).sum().backward();
  EXPECT_EQ(parameters.gradients()[offset].item<float>(), 4);
  EXPECT_EQ(parameters.gradients()[offset - 1].item<float>(), 0);
}

TEST(Parameters, StartNormalAndKeyedByName) {
  Parameters parameters;
  const Scope scope(parameters, "", {});
  const at::Tensor first = scope.matrix("first", 301, 333);
  const at::Tensor second = scope.matrix("second", 301, 333);
  parameters.allocate();
  for (const NamedTensor& tensor : parameters.tensors()) initialise(tensor, RandomKey(1));

  EXPECT_NEAR(first.mean().item<double>(), 0, 3e-4);
  EXPECT_NEAR(first.std().item<double>(), 0.02, 3e-4);
  EXPECT_NEAR(first.abs().gt(0.04).to(at::kFloat).mean().item<double>(), 0.0455, 3e-3);
  EXPECT_NEAR(first.mul(second).mean().item<double>() / 4e-4, 0, 0.015);
}

TEST(WeightFiles, ReadOldNamesAndNameWhatIsWrong) {
  const testing::Scratch folder;
  const std::vector<float> good{1, 2};
  const std::vector<float> bad{1, std::nanf("")};
  weights::write_safetensors(folder / "model.safetensors",
                             {{"x.LayerNorm.gamma", {2}, good}, {"bad", {2}, bad}}, {});
  const WeightFiles files(folder.path());
  Parameters parameters;
  const at::Tensor pair = Scope(parameters, "", {.frozen = true}).zeros("pair", 2);
  parameters.allocate();

  files.read("x.LayerNorm.weight", pair);
  EXPECT_EQ(pair[1].item<float>(), 2);
  EXPECT_THAT(message_of([&] { files.read("absent", pair); }), HasSubstr("lack the tensor absent"));
  EXPECT_THAT(message_of([&] { files.read("bad", pair.new_empty({1, 2})); }),
              HasSubstr("has shape [2]"));
  EXPECT_THAT(message_of([&] { files.read("bad", pair); }), HasSubstr("bad holds NaN"));
}

}  // namespace
}  // namespace nlptrain::nn
