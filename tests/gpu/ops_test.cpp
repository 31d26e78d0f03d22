// Each operation on the GPU against its reference in float64 on the CPU.

#include "nlptrain/ops/ops.h"

#include <ATen/Context.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/ones.h>

#include <limits>

#include "gpu/on_gpu.h"
#include "nlptrain/core/error.h"
#include "nlptrain/ops/backward.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/random_inputs.h"
#include "nlptrain/ops/recompute.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/ops/self_test.h"
#include "nlptrain/ops/tensors.h"
#include "support/tensors.h"

namespace nlptrain::ops {
namespace {

using testing::is_close;

// As a product before it would have left it.
at::Tensor activation(const at::Tensor& tensor) {
  return tensor.is_cpu() ? tensor : tensor.to(gpu::activation_type());
}

class GpuOps : public testing::OnGpu, public ::testing::WithParamInterface<Precision> {
 protected:
  // In 16 bits, a few roundings.
  static double tolerance() {
    if (GetParam() == Precision::kFloat32) return 1e-5;
    return GetParam() == Precision::kBfloat16 ? 0x1p-6 : 0x1p-9;
  }

  [[nodiscard]] Tensors on_gpu(const Shapes& shapes, const Operation& operation) const {
    use_gpu(GetParam());
    Tensors results = outputs_and_gradients(
        operation, shapes, at::TensorOptions(at::kFloat).device(gpu_.device), at::kBFloat16);
    for (at::Tensor& result : results) result = result.detach().cpu().to(at::kDouble);
    return results;
  }

  void expect_matches_reference(const Shapes& shapes, const Operation& operation) const {
    const Tensors expected = outputs_and_gradients(operation, shapes, at::kDouble, at::kBFloat16);
    const Tensors actual = on_gpu(shapes, operation);
    for (std::size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(is_close(actual[i], expected[i], tolerance())) << "result " << i;
  }

  // Odd widths, rows that are not aligned, more columns than a tile, and more rows than there are
  // tiles.
  static void for_each_shape(
      const std::function<void(std::int64_t, std::int64_t, const Dropout&)>& check) {
    for (const auto& [rows, width, rate] : {std::tuple(0, 16, 0.3F),
                                            {1, 3, 0.0F},
                                            {5, 7, 0.3F},
                                            {70, 410, 0.3F},
                                            {9, 2052, 0.0F},
                                            {19, 1032, 0.3F},
                                            {2100, 8, 0.3F}}) {
      SCOPED_TRACE(::testing::Message() << rows << " x " << width);
      check(rows, width, {rate, RandomKey(5), batch_of({rows})});
    }
  }

  void expect_attention_matches(std::int64_t head_size, float rate,
                                const std::vector<std::int64_t>& query_lengths,
                                const std::vector<std::int64_t>& key_lengths) const {
    SCOPED_TRACE(::testing::Message() << "head size " << head_size << ", dropout " << rate);
    constexpr std::int64_t kHeads = 3;
    const std::int64_t width = kHeads * head_size;
    const data::PackedPtr queries = batch_of(query_lengths);
    const data::PackedPtr keys = batch_of(key_lengths);
    const Dropout dropout(rate, RandomKey(5), queries);
    for (const bool causal : {false, true}) {
      expect_matches_reference({{queries->tokens(), 3 * width}}, [&](const Tensors& t) {
        return Tensors{
            self_attention(t[0], {{.heads = kHeads, .head_size = head_size, .causal = causal},
                                  queries,
                                  queries,
                                  dropout})};
      });
    }
    expect_matches_reference(
        {{queries->tokens(), width}, {keys->tokens(), 2 * width}}, [&](const Tensors& t) {
          return Tensors{
              cross_attention(t[0], t[1], {{kHeads, head_size}, queries, keys, dropout})};
        });
  }
};

TEST_P(GpuOps, DropoutDrawsTheCpusMask) {
  for_each_shape([&](std::int64_t rows, std::int64_t width, const Dropout& mask) {
    const Operation drop = [&](const Tensors& t) {
      return Tensors{dropout(activation(t[0]), mask)};
    };
    expect_matches_reference({{rows, width}}, drop);
    const at::Tensor ones = at::ones({rows, width});
    EXPECT_TRUE(drop({ones.to(gpu_.device)})[0].cpu().eq(0).equal(drop({ones})[0].eq(0)));
  });
}

TEST_P(GpuOps, Activate) {
  for_each_shape([&](std::int64_t rows, std::int64_t width, const Dropout& mask) {
    using enum kernels::Activation;
    for (const kernels::Activation form : {kRelu, kGatedGelu, kGatedTanhGelu, kGatedSilu}) {
      expect_matches_reference({{rows, width * kernels::inputs_per_output(form)}},
                               [&](const Tensors& t) {
                                 return Tensors{activate(activation(t[0].mul(2)), {}, mask, form)};
                               });
    }
    for (const kernels::Activation form : {kGelu, kTanhGelu, kSilu}) {
      expect_matches_reference({{rows, width}, {width}}, [&](const Tensors& t) {
        return Tensors{activate(activation(t[0].mul(2)), t[1], mask, form)};
      });
    }
  });
}

TEST_P(GpuOps, AddNorm) {
  for_each_shape([&](std::int64_t rows, std::int64_t width, const Dropout& mask) {
    const Shapes shapes{{rows, width}, {width}, {rows, width}, {width}, {width}};
    expect_matches_reference(shapes, [&](const Tensors& t) {
      const Normed result = add_norm({activation(t[0]), t[1], t[2], mask}, {t[3], t[4], 1e-2});
      return Tensors{result.sum, result.normed};
    });
    expect_matches_reference(shapes, [&](const Tensors& t) {
      return Tensors{add_norm({t[0], t[1], activation(t[2]), mask}, {t[3], t[4], 1e-2}).sum};
    });
    expect_matches_reference(shapes, [&](const Tensors& t) {
      return Tensors{add_norm({.input = t[0], .dropout = mask}, {t[3], t[4], 1e-2}).normed};
    });
    expect_matches_reference(shapes, [&](const Tensors& t) {
      return Tensors{
          add_norm({t[0].add(1), {}, t[2], mask}, {.gain = t[3], .epsilon = 1e-2, .centres = false})
              .normed};
    });
  });
}

TEST_P(GpuOps, LinearAndEmbedding) {
  for_each_shape([&](std::int64_t rows, std::int64_t width, const Dropout& /*mask*/) {
    expect_matches_reference({{rows, width}, {7, width}, {7}}, [](const Tensors& t) {
      return Tensors{linear(t[0], t[1], t[2]), linear(activation(t[0]), t[1])};
    });
  });
  expect_matches_reference({{5, 7}}, [](const Tensors& t) {
    return Tensors{embedding(t[0], index_tensor({3, 0, 3, 3, 4}, t[0])),
                   embedding(t[0], index_tensor({}, t[0]))};
  });
}

TEST_P(GpuOps, VocabularyLoss) {
  for_each_shape([&](std::int64_t rows, std::int64_t classes, const Dropout& mask) {
    std::vector<std::int64_t> labels(rows);
    for (std::int64_t row = 0; row < rows; ++row) labels[row] = row * 13 % classes;
    expect_matches_reference({{rows, 9}, {classes, 9}, {classes}}, [&](const Tensors& t) {
      return Tensors{vocabulary_loss(t[0].div(4), {.weight = t[1],
                                                   .bias = t[2],
                                                   .labels = index_tensor(labels, t[0]),
                                                   .smoothing = mask.mask().rate,
                                                   .scale = 0.25,
                                                   .chunk_rows = 50})};
    });
  });
}

TEST_P(GpuOps, ANanReachesTheLoss) {
  use_gpu(GetParam());
  const at::Tensor weight = at::ones({20, 2});
  weight[7].fill_(std::numeric_limits<float>::quiet_NaN());
  const at::Tensor loss = vocabulary_loss(
      at::ones({1, 2}).to(gpu_.device),
      {.weight = weight.to(gpu_.device), .labels = index_tensor({5}).to(gpu_.device)});
  EXPECT_TRUE(loss.isnan().item<bool>());
}

TEST_P(GpuOps, AVocabularyLossRefusesLaterScaling) {
  use_gpu(GetParam());
  const at::Tensor hidden = at::ones({1, 2}).to(gpu_.device).requires_grad_(true);
  const VocabularyLoss loss{.weight = at::ones({3, 2}).to(gpu_.device),
                            .labels = index_tensor({2}, hidden)};
  EXPECT_THROW(backward(vocabulary_loss(hidden, loss).mul(2)), Error);
  EXPECT_NO_THROW(backward(vocabulary_loss(hidden, loss).add(hidden.sum())));
}

TEST_P(GpuOps, GroupedQueriesInAWindow) {
  const data::PackedPtr batch = batch_of({37, 1, 5});
  for (const bool is_flash : {true, false}) {
    gpu_.config.flash_attention = is_flash;
    for (const auto& [causal, window] : {std::pair(true, 0), {true, 6}, {false, 6}}) {
      const AttentionSpec spec{
          .heads = 4, .head_size = 10, .kv_heads = 2, .causal = causal, .window = window};
      const Dropout mask(is_flash ? 0 : 0.3F, RandomKey(5), batch);
      expect_matches_reference({{batch->tokens(), spec.width() + spec.kv_width()}},
                               [&](const Tensors& t) {
                                 return Tensors{self_attention(t[0], {spec, batch, batch, mask})};
                               });
    }
  }
}

TEST_P(GpuOps, WithoutFlashAttentionALongSequenceGoesThroughAWindowInStretches) {
  const data::PackedPtr batch = batch_of({515, 3, 260});
  gpu_.config.flash_attention = false;
  for (const bool causal : {true, false}) {
    const AttentionSpec spec{.heads = 1, .head_size = 4, .causal = causal, .window = 6};
    expect_matches_reference(
        {{batch->tokens(), spec.width() + spec.kv_width()}},
        [&](const Tensors& t) { return Tensors{self_attention(t[0], {spec, batch, batch})}; });
  }
}

TEST_P(GpuOps, Rotate) {
  for (const std::int64_t half : {1, 5, 32}) {
    const Rotation rotation =
        Rotation::at_positions(at::arange(19), at::arange(half).add(1).reciprocal());
    expect_matches_reference({{19, 10 * half}}, [&](const Tensors& t) {
      const at::Device device = t[0].device();
      return Tensors{
          rotate(activation(t[0]), {rotation.cosines.to(device), rotation.sines.to(device)}, 3)};
    });
  }
}

TEST_P(GpuOps, AdaptedLinear) {
  for (const auto& [rows, rank] : {std::pair(0, 8), {1, 1}, {33, 3}, {40, 16}}) {
    const Dropout mask(0.5F, RandomKey(5), batch_of({rows}));
    expect_matches_reference({{rows, 24}, {43, 24}, {43}, {2L * rank, 24}, {16, rank}, {24, rank}},
                             [&](const Tensors& t) {
                               return Tensors{adapted_linear(
                                   t[0], t[1], t[2], {t[3], {{0, t[4]}, {19, t[5]}}, 0.5}, mask)};
                             });
  }
}

// In 16 bits this is flash attention, but for the largest head.
TEST_P(GpuOps, AttentionWithoutDropout) {
  for (const std::int64_t head_size : {1, 41, 64, 96, 200})
    expect_attention_matches(head_size, 0, {131, 1, 17, 48}, {5, 128, 1, 33});
  expect_attention_matches(64, 0, {1, 1}, {9, 70});
}

TEST_P(GpuOps, PaddedAttentionDrawsTheCpusMasks) {
  gpu_.config.flash_attention = false;
  expect_attention_matches(41, 0.3F, {131, 1, 17, 48}, {5, 128, 1, 33});
  gpu_.config.flash_attention = true;
  gpu_.properties.major = 7;
  if (GetParam() != Precision::kBfloat16) expect_attention_matches(64, 0.3F, {20, 3}, {2, 9});
}

TEST_P(GpuOps, AttentionWithARelativeBiasAndNoScaling) {
  constexpr std::int64_t kHeads = 3;
  // Up to 128 tokens, and with heads in eights, nothing is padded.
  for (const auto& [head_size, causal, longest] : {std::tuple(64, false, 131),
                                                   {64, true, 131},
                                                   {5, false, 60},
                                                   {64, false, 128},
                                                   {8, true, 50}}) {
    const data::PackedPtr batch = batch_of({longest, 1, 0, 17, 48});
    Attention attention{
        {.heads = kHeads, .head_size = head_size, .causal = causal, .scales = false},
        batch,
        batch,
        {0.3F, RandomKey(5), batch}};
    expect_matches_reference({{batch->tokens(), 3 * kHeads * head_size}, {16, kHeads}},
                             [&](const Tensors& t) {
                               attention.bias = {t[1], 40};
                               return Tensors{self_attention(t[0].div(4), attention)};
                             });
  }
  const data::PackedPtr batch = batch_of({131, 1, 17, 48});
  expect_matches_reference({{batch->tokens(), 3 * kHeads * 64}}, [&](const Tensors& t) {
    return Tensors{self_attention(
        t[0].div(4), {{.heads = kHeads, .head_size = 64, .scales = false}, batch, batch})};
  });
}

TEST_P(GpuOps, AttentionTakesEmptySequences) {
  expect_attention_matches(8, 0.3F, {5, 0, 3, 50}, {128, 4, 0, 1});
  expect_attention_matches(8, 0.3F, {0}, {3});
  expect_attention_matches(8, 0, {}, {});
}

TEST_P(GpuOps, PaddedAttentionCutsALargeBatchIntoGroups) {
  gpu_.config.flash_attention = false;
  // The first two do not fit in one group, though each has few scores.
  const data::PackedPtr queries = batch_of({6000, 2, 5});
  const data::PackedPtr keys = batch_of({3, 6000, 4});
  expect_matches_reference({{queries->tokens(), 2}, {keys->tokens(), 4}}, [&](const Tensors& t) {
    return Tensors{cross_attention(
        t[0], t[1], {{.head_size = 2}, queries, keys, {0.3F, RandomKey(5), queries}})};
  });
}

// Whichever attention serves, a kept weight is scaled, and a second run draws the same mask.
TEST_P(GpuOps, AttentionsDropoutIsRepeatableAndKeepsTheMean) {
  const data::PackedPtr batch = batch_of({64, 64});
  const auto attend = [batch](int site, const at::Tensor& projected) {
    return self_attention(projected, {{2, 8}, batch, batch, {0.25F, RandomKey(site), batch}});
  };
  use_gpu(GetParam());
  const at::Tensor ones = at::ones({128, 48}).to(gpu_.device);
  const at::Tensor kept = attend(1, ones).cpu().to(at::kFloat);
  EXPECT_NEAR(kept.mean().item<double>(), 1, 0.025);
  EXPECT_NEAR(kept.std().item<double>(), std::sqrt(1.0 / 3 / 64), 0.015);
  EXPECT_FALSE(attend(2, ones).equal(attend(1, ones)));

  const auto gradient = [&](bool recompute) {
    const RecomputeGuard guard(recompute);
    const Layer layer = [&](const Branch& in, const at::Tensor&) {
      return Branch{attend(1, in.input)};
    };
    return on_gpu({{128, 48}},
                  [&](const Tensors& t) { return Tensors{recomputable(layer, {t[0]}).input}; })[1];
  };
  EXPECT_TRUE(is_close(gradient(true), gradient(false), tolerance()));
}

// Logits near 100, as GPT-2's are, which differ by less than 16 bits can show.
TEST_P(GpuOps, OutsideTrainingTheHeadIsFloat32) {
  const at::NoGradGuard no_gradients;
  const Shapes shapes{{5, 24}, {24}, {70, 24}, {70}};
  const Operation head = [](const Tensors& t) {
    const at::Tensor weight = t[2].div(1000).add(1);
    const RoundedWeights rounded(weight);
    const at::Tensor hidden = final_norm({.input = activation(t[0])}, {t[1], t[1].add(4), 1e-5});
    return Tensors{logits(hidden, weight, t[3].div(3)),
                   vocabulary_loss(hidden, {.weight = weight,
                                            .labels = index_tensor({0, 1, 2, 3, 69}, hidden)})};
  };
  const Tensors expected = outputs_and_gradients(head, shapes, at::kDouble, at::kBFloat16);
  const Tensors actual = on_gpu(shapes, head);
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(is_close(actual[i], expected[i], 1e-5)) << "result " << i;
  EXPECT_EQ(gpu::activation_type() == at::kFloat, GetParam() == Precision::kFloat32);
}

// BERT-base's, GPT-2's and T5's sizes, which must not raise a false alarm.
TEST_P(GpuOps, TheSelfTestPassesOnceForEachVariant) {
  gpu_.config.self_test = true;
  const data::PackedPtr batch = batch_of({3});
  const Dropout mask(0.1F, RandomKey(5), batch);
  const auto run = [&] {
    return on_gpu({{3, 768}, {2304, 768}, {2304}, {768}, {32, 12}}, [&](const Tensors& t) {
      const at::Tensor normed = add_norm({t[0], t[3], t[0], mask}, {t[3], t[3], 1e-12}).normed;
      const at::Tensor projected = activate(linear(normed, t[1], t[2]), t[2], mask);
      return Tensors{
          self_attention(projected,
                         {{.heads = 12, .head_size = 64, .causal = true}, batch, batch, mask}),
          self_attention(projected,
                         {{.heads = 12, .head_size = 64, .scales = false, .bias = {t[4], 128}},
                          batch,
                          batch,
                          mask}),
          vocabulary_loss(dropout(normed, mask),
                          {t[1], t[2], index_tensor({0, 1, 2}, normed), 0.1})};
    });
  };
  const std::int64_t before = self_test::record().passed;
  run();
  run();
  EXPECT_EQ(self_test::record().passed - before, 7);
}

using GpuTf32 = testing::OnGpu;

// TF32 has 10 bits after the point, so it cannot tell this number from 1.
TEST_F(GpuTf32, IsOffUnlessAskedFor) {
  const at::Tensor ones = at::ones({256, 256}).to(gpu_.device);
  const auto mean_product = [&] {
    return linear(ones.add(0x1p-13), ones).cpu()[0][0].item<double>() / 256;
  };
  EXPECT_EQ(mean_product(), 1 + 0x1p-13);
  gpu_.config.tf32 = true;
  use_gpu(Precision::kFloat32);
  EXPECT_TRUE(at::globalContext().allowTF32CuBLAS());
  const bool has_tf32 = gpu_.device.is_cuda() && gpu_.properties.is_ampere_or_later();
  EXPECT_EQ(mean_product(), has_tf32 ? 1 : 1 + 0x1p-13);
}

INSTANTIATE_TEST_SUITE_P(Precisions, GpuOps,
                         ::testing::Values(Precision::kFloat32, Precision::kBfloat16,
                                           Precision::kFloat16),
                         [](const auto& one) { return name_of(one.param); });

}  // namespace
}  // namespace nlptrain::ops
