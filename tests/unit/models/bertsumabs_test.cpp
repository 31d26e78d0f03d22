#include "nlptrain/models/bertsumabs.h"

#include <ATen/core/grad_mode.h>
#include <gmock/gmock.h>

#include "nlptrain/ops/recompute.h"
#include "support/scratch.h"
#include "support/tensors.h"
#include "support/tiny_models.h"

namespace nlptrain::models {
namespace {

using testing::is_close;
using Ids = std::vector<std::int32_t>;

class TinySummariser : public ::testing::Test {
 protected:
  TinySummariser() { testing::draw_large_weights(parameters_); }

  // Sequences that start with the same id get the same dropout.
  static data::PackedPtr pack(const std::vector<Ids>& sequences, bool training = false) {
    auto packed = std::make_shared<data::Packed>();
    for (const Ids& ids : sequences)
      packed->append(ids, training ? std::optional(RandomKey(ids[0])) : std::nullopt);
    return packed;
  }

  [[nodiscard]] nn::Memory memory_of(const std::vector<Ids>& sources, bool training = false) const {
    return model_.memory_of(model_.collate({pack(sources, training)}));
  }

  [[nodiscard]] at::Tensor decode(const std::vector<Ids>& sources, const std::vector<Ids>& targets,
                                  bool training = false) const {
    return model_.decode(nn::Input::of(pack(targets, training)), memory_of(sources, training));
  }

  nn::Parameters parameters_;
  Choices choices_{.decoder_layers = 2, .decoder_heads = 3, .decoder_feed_forward = 19};
  BertSumAbs model_{
      parameters_, testing::tiny_model<Encoder>(parameters_, Kind::kEncoder), {}, choices_, 16};
  at::NoGradGuard no_gradients_;
};

TEST_F(TinySummariser, AnExampleIsUnaffectedByWhatItIsPackedWith) {
  const Ids source{1, 2, 3, 4};
  const Ids target{5, 6, 7};
  const at::Tensor alone = decode({source}, {target}, true);
  const at::Tensor beside = decode({Ids(80, 9), source}, {{8, 8}, target}, true);
  EXPECT_TRUE(is_close(beside.slice(0, 2), alone, 1e-5));
  EXPECT_FALSE(is_close(decode({source}, {target}), alone, 1e-2))
      << "dropout is on in training only";
}

TEST_F(TinySummariser, RecomputingGivesTheSameGradientsWithDropoutOn) {
  const at::AutoGradMode with_history(true);
  const auto gradients = [&](bool recompute) {
    parameters_.allocate_gradients();
    const ops::RecomputeGuard guard(recompute);
    const at::Tensor hidden = decode({{1, 2, 3, 4}, {9, 8}}, {{5, 6, 7}, {3}}, true);
    hidden.sin().sum().backward();
    return parameters_.gradients();
  };
  const at::Tensor kept = gradients(false);
  EXPECT_GT(kept.count_nonzero().item<std::int64_t>(), kept.numel() / 4);
  EXPECT_TRUE(is_close(gradients(true), kept, 1e-6));
}

TEST_F(TinySummariser, CachedStepsEqualDecodingFromTheStart) {
  const std::vector<Ids> articles{{1, 2, 3}, Ids(40, 7), {9, 8, 7, 6, 5}};
  // Two beams each. Beams swap and merge, and the middle and first documents end early.
  const std::vector<std::vector<std::int64_t>> steps{
      {0, 0, 2, 2, 4, 4}, {1, 0, 2, 3, 5, 5}, {1, 1, 5, 4}, {0, 1, 3, 2}, {3, 2}, {0, 0}};
  struct Row {
    std::size_t article;
    Ids output;
  };
  std::vector<Row> rows{{0}, {0}, {1}, {1}, {2}, {2}};
  nn::KvCache cache = model_.decoder().start_search(memory_of(articles), 2);
  std::int32_t token = 0;
  for (const auto& parents : steps) {
    std::vector<Row> next;
    const auto step = std::make_shared<data::Packed>();
    for (const std::int64_t parent : parents) {
      token = (token + 7) % 20;
      next.push_back(rows[parent]);
      next.back().output.push_back(token);
      step->append(Ids{token});
      step->positions.back() = std::ssize(rows[parent].output);
    }
    rows = next;
    cache.advance(parents, *step);
    const at::Tensor states = model_.decode(nn::Input::of(step), {.cache = &cache});
    for (std::int64_t r = 0; r < std::ssize(rows); ++r) {
      const at::Tensor expected = decode({articles[rows[r].article]}, {rows[r].output});
      EXPECT_TRUE(is_close(states[r], expected[-1], 1e-5))
          << "row " << r << " at " << step->positions[r];
    }
  }
}

TEST(BertConfig, RefusesWhatItWouldRunDifferently) {
  for (const Json& change : {Json{{"hidden_act", "relu"}}, Json{{"num_attention_heads", 7}},
                             Json{{"vocab_size", "many"}}}) {
    Blueprint blueprint = testing::tiny_blueprint();
    blueprint.folder = "m";
    blueprint.stored = {{"vocab_size", testing::kTinyVocabulary}};
    blueprint.stored.update(change);
    nn::Parameters parameters;
    Choices choices;
    EXPECT_THAT(
        testing::message_of([&] { find_family(change)->make(parameters, blueprint, choices); }),
        ::testing::StartsWith("m/config.json: " + change.begin().key()));
  }
  EXPECT_EQ(find_family({{"model_type", "albert"}}), nullptr);
}

}  // namespace
}  // namespace nlptrain::models
