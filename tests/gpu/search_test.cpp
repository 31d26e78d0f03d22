#include <ATen/ops/randn.h>
#include <gmock/gmock.h>

#include "gpu/on_gpu.h"
#include "nlptrain/core/error.h"
#include "nlptrain/decode/beam_search.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::decode {
namespace {

constexpr std::int64_t kDocuments = 9;
constexpr std::int64_t kPieces = 13;

class GpuSearch : public testing::OnGpu {
 protected:
  // The model is recurrent, so a wrong parent changes all that follows.
  [[nodiscard]] std::vector<text::TokenIds> search(const SearchConfig& config) const {
    const at::NoGradGuard no_gradients;
    const at::Device device = ops::current_device();
    const at::Tensor words = ops::upload(words_, device);
    at::Tensor states = ops::upload(documents_.repeat_interleave(config.beam_size, 0), device);
    const auto step = [&](const Step& given) {
      EXPECT_LE(given.positions.front(), config.max_length);
      const at::Tensor parents = given.device_parents.defined()
                                     ? given.device_parents
                                     : ops::index_tensor(given.parents, states);
      states =
          states.index_select(0, parents).mul(0.7).add(words.index_select(0, given.tokens).flip(1));
      return ops::Logits{states, words};
    };
    using enum TokenKind;
    // The output layer has a spare row.
    TokenRules rules{0, 1, {kNever, kBoundary, kBoundary, kContinuation, kContinuation}};
    rules.kinds.resize(kPieces, kWordStart);
    return beam_search(step, kDocuments, kDocuments, config, rules);
  }

  at::Tensor words_ = at::randn({kPieces + 1, 6}).div(2);
  at::Tensor documents_ = at::randn({kDocuments, 6});
};

TEST_F(GpuSearch, OnTheDeviceGivesTheCpusOutputsAndNeverMakesTheHostWait) {
  const std::vector<SearchConfig> configs{
      {.beam_size = 3, .min_length = 2, .max_length = 14, .no_repeat_ngram = 2},
      {.beam_size = 1, .max_length = 30, .no_repeat_ngram = 1, .ends_at_limit = false},
      {.beam_size = 8,
       .max_length = 9,
       .early_stopping = EarlyStopping::kOn,
       .ends_at_limit = false,
       .first_token = 7,
       .forces_end = true,
       .banned_tokens = {8},
       .renormalises = true}};
  for (const SearchConfig& config : configs) {
    use_cpu();
    const std::vector<text::TokenIds> expected = search(config);
    gpu_.config.search_on_device = false;
    use_gpu(ops::Precision::kFloat32);
    EXPECT_EQ(search(config), expected);
    gpu_.config.search_on_device = true;
    use_gpu(ops::Precision::kFloat32);
    const testing::ForbidWaiting guard;
    EXPECT_EQ(search(config), expected);
  }
}

TEST_F(GpuSearch, OnTheDeviceRefusesAModelThatGivesNan) {
  documents_[4].fill_(std::numeric_limits<float>::quiet_NaN());
  gpu_.config.search_on_device = true;
  use_gpu(ops::Precision::kFloat32);
  EXPECT_THROW(static_cast<void>(search({.max_length = 8})), Error);
}

}  // namespace
}  // namespace nlptrain::decode
