#include "nlptrain/models/bertsumabs.h"

#include <ATen/core/grad_mode.h>
#include <gmock/gmock.h>

#include "nlptrain/ops/recompute.h"
#include "support/scratch.h"
#include "support/tensors.h"

namespace nlptrain::models {
namespace {

using testing::is_close;
using Ids = std::vector<std::int32_t>;

class TinySummariser : public ::testing::Test {
 protected:
  TinySummariser() {
    parameters_.allocate();
    // Large weights, so that attention is far from uniform and a wrong key shows.
    for (nn::NamedTensor tensor : parameters_.tensors()) {
      tensor.deviation = 0.3F;
      nn::initialise(tensor, RandomKey(1));
    }
  }

  // Sequences that start with the same id get the same dropout.
  static data::PackedPtr pack(const std::vector<Ids>& sequences, bool training = false) {
    auto packed = std::make_shared<data::Packed>();
    for (const Ids& ids : sequences)
      packed->append(ids, training ? std::optional(RandomKey(ids[0])) : std::nullopt);
    return packed;
  }

  static Sources sources(const std::vector<Ids>& sequences, bool training = false) {
    const data::PackedPtr packed = pack(sequences, training);
    return {packed, std::vector<std::int64_t>(packed->tokens())};
  }

  nn::Parameters parameters_;
  BertSumAbs model_{
      parameters_,
      {.encoder = {.vocabulary = 20, .layers = 2, .width = 12, .heads = 2, .feed_forward = 17},
       .decoder = {.layers = 2, .heads = 3, .feed_forward = 19},
       .target_positions = 16}};
  at::NoGradGuard no_gradients_;
};

TEST_F(TinySummariser, AnExampleIsUnaffectedByWhatItIsPackedWith) {
  const Ids source{1, 2, 3, 4};
  const Ids target{5, 6, 7};
  const at::Tensor alone = model_.decode(sources({source}, true), pack({target}, true));
  const at::Tensor beside =
      model_.decode(sources({Ids(80, 9), source}, true), pack({{8, 8}, target}, true));
  EXPECT_TRUE(is_close(beside.slice(0, 2), alone, 1e-5));
  EXPECT_FALSE(is_close(model_.decode(sources({source}), pack({target})), alone, 1e-2))
      << "dropout is on in training only";
}

TEST_F(TinySummariser, RecomputingGivesTheSameGradientsWithDropoutOn) {
  const at::AutoGradMode with_history(true);
  const auto gradients = [&](bool recompute) {
    parameters_.allocate_gradients();
    const ops::RecomputeGuard guard(recompute);
    const at::Tensor hidden =
        model_.decode(sources({{1, 2, 3, 4}, {9, 8}}, true), pack({{5, 6, 7}, {3}}, true));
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
  nn::BeamCache cache = model_.start_search(sources(articles), 2);
  std::int32_t token = 0;
  for (const auto& parents : steps) {
    std::vector<Row> next;
    std::vector<std::int64_t> tokens;
    for (const std::int64_t parent : parents) {
      token = (token + 7) % 20;
      next.push_back(rows[parent]);
      next.back().output.push_back(token);
      tokens.push_back(token);
    }
    rows = next;
    cache.advance(parents);
    const at::Tensor logits = model_.next_logits(cache, tokens);
    for (std::int64_t r = 0; r < std::ssize(rows); ++r) {
      const at::Tensor expected = model_.output()(
          model_.decode(sources({articles[rows[r].article]}), pack({rows[r].output})));
      EXPECT_TRUE(is_close(logits[r], expected[-1], 1e-5))
          << "row " << r << " at " << cache.position();
    }
  }
}

TEST(BertConfig, RefusesWhatItWouldRunDifferently) {
  for (const Json& change : {Json{{"model_type", "albert"}}, Json{{"hidden_act", "relu"}},
                             Json{{"num_attention_heads", 7}}, Json{{"vocab_size", "many"}}}) {
    Json config = to_json(BertConfig{.vocabulary = 10});
    config.update(change);
    EXPECT_THAT(testing::message_of([&] { parse_bert_config(config, "c.json"); }),
                ::testing::StartsWith("c.json: " + change.begin().key()));
  }
}

}  // namespace
}  // namespace nlptrain::models
