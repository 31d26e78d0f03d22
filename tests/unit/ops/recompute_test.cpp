#include "nlptrain/ops/recompute.h"

#include <ATen/ops/randn.h>

#include "support/tensors.h"

namespace nlptrain::ops {
namespace {

TEST(Recompute, ALayerKeepsNothingAndRunsAgainOnlyUnderTheGuard) {
  for (const bool enabled : {false, true}) {
    const at::Tensor input = at::randn({3, 4}).requires_grad_(true);
    int runs = 0;
    std::vector<c10::weak_intrusive_ptr<c10::StorageImpl>> inner_memory;
    const Layer cube = [&](const Branch& below, const at::Tensor& /*context*/) {
      ++runs;
      const at::Tensor square = below.input.square();
      inner_memory.push_back(square.storage().getWeakStorageImpl());
      return Branch{.input = square.mul(below.input)};
    };
    const RecomputeGuard guard(enabled);
    const at::Tensor output = recomputable(cube, {.input = input}).input;
    EXPECT_EQ(inner_memory.front().expired(), enabled);
    output.sum().backward();
    EXPECT_EQ(runs, enabled ? 2 : 1);
    EXPECT_TRUE(testing::is_close(input.grad(), input.square().mul(3), 1e-6));
  }
}

TEST(Recompute, ALayerAboveFrozenOnesStillLearns) {
  const at::Tensor weight = at::randn({2, 4}).requires_grad_(true);
  const at::Tensor input = at::randn({3, 4});
  const RecomputeGuard guard(true);
  const Layer layer = [&](const Branch& below, const at::Tensor& /*context*/) {
    return Branch{.input = linear(below.input, weight)};
  };
  recomputable(layer, {.input = input}).input.sum().backward();
  EXPECT_TRUE(testing::is_close(weight.grad()[1], input.sum(0), 1e-6));
}

}  // namespace
}  // namespace nlptrain::ops
