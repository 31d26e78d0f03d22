// What no released family uses yet: grouped queries, windows, and a frozen bf16 base.

#include "nlptrain/nn/layer_stack.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <gmock/gmock.h>

#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/random_inputs.h"
#include "support/tensors.h"
#include "support/tiny_models.h"

namespace nlptrain::nn {
namespace {

constexpr std::int64_t kStackWidth = 10;
constexpr std::int64_t kStackTokens = 9;

LayerStack declare_stack(Parameters& parameters, const ops::AttentionSpec& spec, Role role = {}) {
  const Scope model(parameters, "", role);
  LayerStack stack;
  for (const char* name : {"0", "1"}) {
    const Scope layer = model.layer(name);
    Block& block = stack.blocks.emplace_back();
    block.attention_norm = layer.rms_norm("norm1", kStackWidth, 1e-6);
    block.attention.spec = spec;
    block.attention.queries_keys_values =
        layer.projection({"qkv"}, kStackWidth, spec.width() + spec.kv_width());
    block.attention.output = layer.projection({"o"}, spec.width(), kStackWidth);
    block.feed_forward_norm = layer.rms_norm("norm2", kStackWidth, 1e-6);
    block.feed_forward.expand = layer.linear({"up"}, kStackWidth, 7);
    block.feed_forward.contract = layer.linear({"down"}, 7, kStackWidth);
  }
  stack.final_norm = model.rms_norm("norm", kStackWidth, 1e-6);
  testing::draw_large_weights(parameters);
  return stack;
}

// Key-value heads and window.
class GroupedAndWindowed : public ::testing::TestWithParam<std::pair<int, int>> {
 protected:
  ops::AttentionSpec spec_{.heads = 4,
                           .head_size = 3,
                           .kv_heads = GetParam().first,
                           .causal = true,
                           .window = GetParam().second};
  at::Tensor embedded_ = at::randn({kStackTokens, kStackWidth});
  data::PackedPtr batch_ = ops::batch_of({kStackTokens});
};

TEST_P(GroupedAndWindowed, AttentionMatchesPyTorchs) {
  const at::Tensor projected = at::randn({kStackTokens, spec_.width() + spec_.kv_width()});
  const auto parts = projected.view({kStackTokens, -1, spec_.head_size})
                         .transpose(0, 1)
                         .split_with_sizes({spec_.heads, spec_.kv_heads, spec_.kv_heads});
  const at::Tensor behind = at::arange(kStackTokens).unsqueeze(1).sub(at::arange(kStackTokens));
  for (const bool causal : {false, true}) {
    spec_.causal = causal;
    at::Tensor visible = behind.abs().lt(spec_.window > 0 ? spec_.window : kStackTokens);
    if (causal) visible = visible.logical_and(behind.ge(0));
    const at::Tensor expected = at::scaled_dot_product_attention(
        parts[0], parts[1], parts[2], visible, 0, false, std::nullopt, /*enable_gqa=*/true);
    EXPECT_TRUE(testing::is_close(ops::self_attention(projected, {spec_, batch_, batch_}),
                                  expected.transpose(0, 1).flatten(1), 1e-5));
  }
}

TEST_P(GroupedAndWindowed, APromptAndCachedStepsEqualOnePass) {
  constexpr std::int64_t kPrompt = 4;
  const at::NoGradGuard no_gradients;
  Parameters parameters;
  const LayerStack stack = declare_stack(parameters, spec_);
  const at::Tensor whole = stack(embedded_, Input::of(batch_));

  KvCache cache(1);
  for (std::int64_t first = 0, end = kPrompt; end <= kStackTokens; first = end++) {
    const auto step = std::make_shared<data::Packed>(*ops::batch_of({end - first}));
    step->positions.front() = first;
    cache.advance({0}, *step);
    const at::Tensor states =
        stack(embedded_.slice(0, first, end), Input::of(step), {.cache = &cache});
    EXPECT_TRUE(testing::is_close(states, whole.slice(0, first, end), 1e-5)) << "from " << first;
  }
}

TEST_P(GroupedAndWindowed, AFrozenBf16StackPassesGradientsAsItsFloat32CopyDoes) {
  Parameters narrow;
  Parameters wide;
  const LayerStack narrow_stack =
      declare_stack(narrow, spec_, {.frozen = true, .frozen_type = at::kBFloat16});
  const LayerStack wide_stack = declare_stack(wide, spec_, {.frozen = true});
  for (std::size_t i = 0; i < wide.tensors().size(); ++i)
    wide.tensors()[i].values.copy_(narrow.tensors()[i].values);
  EXPECT_LT(narrow.census().frozen_bytes, wide.census().frozen_bytes * 6 / 10);
  EXPECT_EQ(narrow_stack.blocks[1].attention.output.weight.scalar_type(), at::kBFloat16);

  const auto gradient = [&](const LayerStack& stack) {
    const at::Tensor input = embedded_.clone().requires_grad_(true);
    stack(input, Input::of(batch_)).sin().sum().backward();
    return input.grad();
  };
  EXPECT_TRUE(testing::is_close(gradient(narrow_stack), gradient(wide_stack), 1e-5));
}

INSTANTIATE_TEST_SUITE_P(Specs, GroupedAndWindowed,
                         ::testing::Values(std::pair(4, 0), std::pair(2, 0), std::pair(4, 3),
                                           std::pair(1, 1), std::pair(2, 6)));

TEST(Input, PoolsTokensWithTheirOwnDropoutKeys) {
  const data::PackedPtr batch = ops::batch_of({3, 1, 4});
  Input input = Input::of(batch);
  input.pool({0, 0, 2});
  EXPECT_EQ(input.rows[2].item<std::int64_t>(), 6);
  EXPECT_THAT(input.pooled->offsets, ::testing::ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(input.pooled->keys.at(2).bits(), batch->keys.at(6).bits());
}

}  // namespace
}  // namespace nlptrain::nn
