#include "nlptrain/ops/ops.h"

#include <ATen/ops/ones.h>
#include <ATen/ops/randn.h>

#include <ATen/ops/arange.h>
#include <limits>

#include "nlptrain/kernels/instruction_set.h"
#include "nlptrain/ops/cached_attention.h"
#include "nlptrain/ops/random_inputs.h"
#include "nlptrain/ops/reference.h"
#include "nlptrain/ops/tensors.h"
#include "support/scratch.h"
#include "support/tensors.h"

namespace nlptrain::ops {
namespace {

using testing::is_close;

constexpr double kTolerance = 1e-5;

// In double precision an operation takes its reference path, which is thus the oracle.
void expect_matches_reference(const Shapes& shapes, const Operation& fused,
                              const Operation& reference = {}) {
  const Tensors expected =
      outputs_and_gradients(reference ? reference : fused, shapes, at::kDouble);
  kernels::for_each_instruction_set([&] {
    const Tensors actual = outputs_and_gradients(fused, shapes, at::kFloat);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(is_close(actual[i], expected[i], kTolerance))
          << "result " << i << " with " << kernels::instruction_set();
    }
  });
}

// Rows, width and dropout rate.
class RowWise : public ::testing::TestWithParam<std::tuple<int, int, float>> {
 protected:
  std::int64_t rows_ = std::get<0>(GetParam());
  std::int64_t width_ = std::get<1>(GetParam());
  Dropout dropout_{std::get<2>(GetParam()), RandomKey(5), batch_of({rows_})};
};

TEST_P(RowWise, DropoutMatchesReference) {
  expect_matches_reference({{rows_, width_}},
                           [&](const Tensors& t) { return Tensors{dropout(t[0], dropout_)}; });
}

TEST_P(RowWise, ActivationMatchesReference) {
  using enum kernels::Activation;
  for (const kernels::Activation form : {kRelu, kGatedGelu, kGatedTanhGelu, kGatedSilu}) {
    expect_matches_reference(
        {{rows_, width_ * kernels::inputs_per_output(form)}},
        [&](const Tensors& t) { return Tensors{activate(t[0].mul(3), {}, dropout_, form)}; });
  }
  for (const kernels::Activation form : {kGelu, kTanhGelu, kSilu}) {
    expect_matches_reference({{rows_, width_}, {width_}}, [&](const Tensors& t) {
      return Tensors{activate(t[0].mul(3), t[1], dropout_, form)};
    });
  }
}

TEST_P(RowWise, AddNormMatchesReference) {
  const Shapes shapes{{rows_, width_}, {width_}, {rows_, width_}, {width_}, {width_}};
  const auto whole = [&](const Tensors& t) {
    return add_norm({t[0], t[1], t[2], dropout_}, {t[3], t[4], 1e-2});
  };
  expect_matches_reference(shapes, [&](const Tensors& t) {
    const Normed result = whole(t);
    return Tensors{result.sum, result.normed};
  });
  expect_matches_reference(shapes, [&](const Tensors& t) { return Tensors{whole(t).sum}; });
  expect_matches_reference(shapes, [&](const Tensors& t) {
    return Tensors{add_norm({.input = t[0], .dropout = dropout_}, {t[3], t[4], 1e-2}).normed};
  });
}

TEST_P(RowWise, RmsNormMatchesReference) {
  expect_matches_reference({{rows_, width_}, {rows_, width_}, {width_}}, [&](const Tensors& t) {
    const Normed result = add_norm({t[0].add(1), {}, t[1], dropout_},
                                   {.gain = t[2], .epsilon = 1e-2, .centres = false});
    return Tensors{result.sum, result.normed};
  });
}

TEST_P(RowWise, LinearMatchesReference) {
  expect_matches_reference({{rows_, width_}, {7, width_}, {7}}, [](const Tensors& t) {
    return Tensors{linear(t[0], t[1], t[2]), linear(t[0], t[1])};
  });
}

TEST_P(RowWise, AdaptedLinearMatchesReference) {
  expect_matches_reference(
      {{rows_, width_}, {20, width_}, {20}, {6, width_}, {5, 3}, {9, 3}}, [&](const Tensors& t) {
        return Tensors{
            adapted_linear(t[0], t[1], t[2], {t[3], {{0, t[4]}, {11, t[5]}}, 0.7}, dropout_)};
      });
}

TEST_P(RowWise, RotationMatchesReference) {
  const Rotation rotation = Rotation::at_positions(at::arange(rows_), at::randn({width_}));
  expect_matches_reference({{rows_, 6 * width_}},
                           [&](const Tensors& t) { return Tensors{rotate(t[0], rotation, 2)}; });
}

TEST_P(RowWise, VocabularyLossMatchesReference) {
  std::vector<std::int64_t> labels(rows_);
  for (std::int64_t row = 0; row < rows_; ++row) labels[row] = row * 13 % width_;
  expect_matches_reference({{rows_, 9}, {width_, 9}, {width_}}, [&](const Tensors& t) {
    return Tensors{vocabulary_loss(t[0], {.weight = t[1],
                                          .bias = t[2],
                                          .labels = index_tensor(labels),
                                          .smoothing = std::get<2>(GetParam()),
                                          .scale = 0.25,
                                          .chunk_rows = 16})};
  });
}

INSTANTIATE_TEST_SUITE_P(Shapes, RowWise,
                         ::testing::Values(std::tuple(0, 16, 0.3F), std::tuple(1, 1, 0.0F),
                                           std::tuple(5, 7, 0.3F), std::tuple(70, 41, 0.0F),
                                           std::tuple(33, 64, 0.3F), std::tuple(70, 410, 0.3F)));

// Head size and dropout rate.
class Attending : public ::testing::TestWithParam<std::tuple<int, float>> {
 protected:
  static constexpr std::int64_t kHeads = 3;

  [[nodiscard]] static Attention between(const data::PackedPtr& queries,
                                         const data::PackedPtr& keys, bool causal) {
    return {{.heads = kHeads, .head_size = std::get<0>(GetParam()), .causal = causal},
            queries,
            keys,
            {std::get<1>(GetParam()), RandomKey(5), queries}};
  }

  std::int64_t width_ = kHeads * std::get<0>(GetParam());
};

TEST_P(Attending, ToSelfMatchesReference) {
  for (const data::PackedPtr& batch :
       {batch_of({1, 0, 17, 48, 131}), batch_of({0}), batch_of({})}) {
    for (const bool causal : {false, true}) {
      expect_matches_reference({{batch->tokens(), 3 * width_}}, [&](const Tensors& t) {
        return Tensors{self_attention(t[0], between(batch, batch, causal))};
      });
    }
  }
}

// The longest sequence has blocks of queries that see none of its first keys.
TEST_P(Attending, WithGroupedQueriesInAWindowMatchesReference) {
  const data::PackedPtr batch = batch_of({1, 0, 17, 131});
  for (const auto& [causal, window] : {std::pair(true, 0), {true, 2}, {true, 21}, {false, 21}}) {
    Attention attention = between(batch, batch, causal);
    attention.heads = 2 * kHeads;
    attention.window = window;
    attention.bias.reach = 40;
    expect_matches_reference({{batch->tokens(), 4 * width_}, {16, 2 * kHeads}},
                             [&](const Tensors& t) {
                               attention.bias.table = t[1];
                               return Tensors{self_attention(t[0], attention)};
                             });
  }
}

// The longest sequence goes past the bias's reach.
TEST_P(Attending, WithARelativeBiasMatchesReference) {
  for (const data::PackedPtr& batch : {batch_of({1, 0, 17, 131}), batch_of({0}), batch_of({})}) {
    for (const bool causal : {false, true}) {
      expect_matches_reference({{batch->tokens(), 3 * width_}, {16, kHeads}},
                               [&](const Tensors& t) {
                                 Attention attention = between(batch, batch, causal);
                                 attention.bias = {t[1], 40};
                                 const at::Tensor scaled = self_attention(t[0], attention);
                                 attention.scales = false;
                                 return Tensors{scaled, self_attention(t[0].div(4), attention)};
                               });
    }
  }
}

TEST_P(Attending, AcrossMatchesReference) {
  const data::PackedPtr queries = batch_of({5, 0, 3, 50});
  const data::PackedPtr keys = batch_of({128, 4, 0, 1});
  expect_matches_reference(
      {{queries->tokens(), width_}, {keys->tokens(), 2 * width_}}, [&](const Tensors& t) {
        return Tensors{cross_attention(t[0], t[1], between(queries, keys, false))};
      });
}

INSTANTIATE_TEST_SUITE_P(Sizes, Attending,
                         ::testing::Combine(::testing::Values(1, 41, 64, 96),
                                            ::testing::Values(0.0F, 0.3F)));

// The second group has two documents, and a mask that all of a document's beams share.
TEST(CachedAttention, MatchesItsProducts) {
  constexpr std::int64_t kHeads = 3;
  constexpr std::int64_t kBeams = 2;
  for (const std::int64_t size : {1, 41, 64}) {
    const bool scales = size != 64;
    const at::Tensor queries = at::randn({3 * kBeams, 2 * kHeads * size}).div(3);
    const Tensors stored{at::randn({2, 1, kHeads, 30, size}), at::randn({2, 2, kHeads, 19, size})};
    const at::Tensor bias = at::randn({kHeads, 1, 19});
    const auto mask = [](at::IntArrayRef shape) {
      const at::Tensor hidden = at::randn(shape).gt(0);
      hidden.select(3, 5).fill_(false);
      return at::ones(shape).masked_fill(hidden, 0).log();
    };
    const Tensors masks{mask({1, 1, kBeams, 19}), mask({2, 1, 1, 19})};
    const auto attend = [&](at::ScalarType precision) {
      return cached_attention(queries.to(precision).narrow(1, 0, kHeads * size),
                              {{{stored[0].to(precision).narrow(3, 0, 19), masks[0].to(precision)},
                                {stored[1].to(precision), masks[1].to(precision)}},
                               kBeams,
                               scales,
                               bias.to(precision)});
    };
    kernels::for_each_instruction_set([&] {
      EXPECT_TRUE(is_close(attend(at::kFloat), attend(at::kDouble), kTolerance))
          << kernels::instruction_set();
    });
  }
}

TEST(Embedding, MatchesReferenceWithRepeatedAndNoIds) {
  for (const std::vector<std::int64_t>& ids : {std::vector<std::int64_t>{3, 0, 3, 3, 4}, {}}) {
    expect_matches_reference(
        {{5, 7}}, [&](const Tensors& t) { return Tensors{embedding(t[0], index_tensor(ids))}; },
        [&](const Tensors& t) { return Tensors{reference::embedding(t[0], index_tensor(ids))}; });
  }
}

TEST(Dropout, KeepsTheRightShareIndependently) {
  const data::PackedPtr batch = batch_of({500, 500});
  const auto kept_at = [&](int site) {
    return dropout(at::ones({1000, 1000}), {0.25F, RandomKey(site), batch}).gt(0).to(at::kFloat);
  };
  const at::Tensor kept = kept_at(1);
  const auto both = [](const at::Tensor& a, const at::Tensor& b) {
    return a.mul(b).mean().item<double>();
  };
  // Five standard deviations of a million draws.
  constexpr double kNoise = 2.5e-3;
  EXPECT_NEAR(kept.mean().item<double>(), 0.75, kNoise);
  EXPECT_NEAR(both(kept, kept.roll(1, 1)), 0.75 * 0.75, kNoise) << "neighbouring columns";
  EXPECT_NEAR(both(kept, kept.roll(1, 0)), 0.75 * 0.75, kNoise) << "neighbouring tokens";
  EXPECT_NEAR(both(kept, kept.roll(500, 0)), 0.75 * 0.75, kNoise) << "two examples";
  EXPECT_NEAR(both(kept, kept_at(2)), 0.75 * 0.75, kNoise) << "two sites";
}

TEST(Dropout, IsOffForABatchWithoutKeys) {
  const auto batch = std::make_shared<data::Packed>();
  batch->append(std::vector<std::int32_t>(4));
  EXPECT_TRUE(dropout(at::ones({4, 8}), {0.5F, RandomKey(1), batch}).equal(at::ones({4, 8})));
}

TEST(VocabularyLoss, RefusesABadLabelAndLaterScaling) {
  const at::Tensor hidden = at::ones({1, 2}).requires_grad_(true);
  VocabularyLoss loss{
      .weight = at::ones({3, 2}), .bias = at::ones({3}), .labels = index_tensor({3})};
  EXPECT_THROW(vocabulary_loss(hidden, loss), Error);
  loss.labels = index_tensor({2});
  EXPECT_THROW(vocabulary_loss(hidden, loss).mul(2).backward(), Error);
}

// Weights underflow, and a NaN must reach the loss for the step to be skipped.
TEST(Softmax, TakesExtremeLogitsAndPassesNanOn) {
  const at::Tensor hidden = at::ones({1, 1});
  const VocabularyLoss loss{.weight = at::ones({20, 1}).cumsum(0).pow(3).neg(),
                            .labels = index_tensor({5})};
  loss.weight[19].fill_(-std::numeric_limits<float>::max());
  kernels::for_each_instruction_set([&] {
    EXPECT_TRUE(
        is_close(vocabulary_loss(hidden, loss), reference::vocabulary_loss(hidden, loss), 1e-6));
    const at::Tensor bias = at::ones({1}).mul(std::numeric_limits<float>::quiet_NaN());
    EXPECT_TRUE(vocabulary_loss(bias.view({1, 1}), loss).isnan().item<bool>());
    EXPECT_TRUE(activate(hidden, bias, {}).isnan().item<bool>());
  });
}

TEST(Autograd, ReleasesActivationsWithOrWithoutABackwardPass) {
  for (const bool with_backward : {false, true}) {
    const at::Tensor input = at::ones({4, 6}).requires_grad_(true);
    const data::PackedPtr batch = batch_of({4});
    {
      const at::Tensor output = self_attention(input, {{.head_size = 2}, batch, batch});
      if (with_backward) output.sum().backward();
    }
    EXPECT_EQ(batch.use_count(), 1);
  }
}

}  // namespace
}  // namespace nlptrain::ops
