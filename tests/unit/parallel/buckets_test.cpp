#include "nlptrain/parallel/buckets.h"

#include <ATen/ops/zeros.h>
#include <gmock/gmock.h>

#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/random_inputs.h"
#include "nlptrain/ops/recompute.h"
#include "nlptrain/ops/tensors.h"
#include "support/tensors.h"
#include "support/tiny_models.h"

namespace nlptrain::parallel {
namespace {

struct Recorder final : ops::Collectives {
  void reduce_scatter(const at::Tensor& buffer) override {
    sent.emplace_back(buffer, buffer.clone());
  }
  void all_gather(const at::Tensor& /*buffer*/) override {}
  void add_shards(const at::Tensor&, const at::Tensor&, bool) override { ADD_FAILURE(); }
  void join() override {}
  std::function<void()> fence() override {
    return [] {};
  }

  // Each bucket once, from last to first, and as it was to stay.
  void expect_all_sent_in_order(std::int64_t size) const {
    for (const auto& [bucket, as_sent] : sent) {
      EXPECT_EQ(bucket.storage_offset() + bucket.numel(), size);
      EXPECT_TRUE(bucket.equal(as_sent)) << "it was sent early: " << bucket.storage_offset();
      size = bucket.storage_offset();
    }
    EXPECT_EQ(size, 0);
  }

  std::vector<std::pair<at::Tensor, at::Tensor>> sent;
};

TEST(Reduction, SendsEachBucketDuringThePassButNotBeforeItIsComplete) {
  for (const bool recompute : {false, true}) {
    nn::Parameters parameters;
    const auto model =
        testing::tiny_model<models::CausalDecoder>(parameters, models::Kind::kCausalDecoder);
    parameters.allocate();
    parameters.allocate_gradients();
    for (const nn::NamedTensor& tensor : parameters.tensors()) nn::initialise(tensor, RandomKey(1));
    const Buckets buckets(parameters.values().numel(), 32, 1);
    Recorder recorder;
    Reduction reduction(buckets, parameters.gradients(), recorder);

    const ops::RecomputeGuard guard(recompute);
    const at::Tensor hidden = (*model)(model->collate({ops::batch_of({3, 2})}));
    ops::backward(ops::vocabulary_loss(hidden, {.weight = model->word_embeddings(),
                                                .labels = ops::index_tensor({1, 2, 3, 4, 5})}),
                  {}, &reduction);
    EXPECT_EQ(std::ssize(recorder.sent), buckets.count());
    reduction.finish();
    recorder.expect_all_sent_in_order(parameters.values().numel());
  }
}

TEST(Reduction, OverlapsTheRestOfThePassAndWaitsForEveryUseOfASharedWeight) {
  nn::Parameters parameters;
  const nn::Scope scope(parameters, "", {});
  const at::Tensor first = scope.matrix("first", 32, 32);
  const at::Tensor shared = scope.matrix("shared", 32, 32);
  const at::Tensor unused = scope.matrix("unused", 32, 32);
  parameters.allocate();
  parameters.allocate_gradients();
  parameters.values().fill_(0.5);
  const Buckets buckets(3 * nn::kGrain, nn::kGrain, 1);
  Recorder recorder;
  Reduction reduction(buckets, parameters.gradients(), recorder);

  const ops::RecomputeGuard guard(true);
  ops::Branch stream{first.mul(2)};
  std::size_t sent_before_the_end = 0;
  stream.input.register_hook(
      [&](const at::Tensor& /*grad*/) { sent_before_the_end = recorder.sent.size(); });
  for (int layer = 0; layer < 2; ++layer) {
    stream =
        ops::recomputable([&](const ops::Branch& below,
                              const at::Tensor&) { return ops::Branch{below.input.mm(shared)}; },
                          stream);
  }
  ops::backward(stream.input.sum(), {}, &reduction);
  reduction.finish();
  EXPECT_EQ(sent_before_the_end, 2U);
  recorder.expect_all_sent_in_order(3 * nn::kGrain);
}

TEST(Reduction, ARankWithNoPassSendsInTheSameOrder) {
  const Buckets buckets(5 * nn::kGrain, 2 * nn::kGrain, 1);
  Recorder recorder;
  Reduction(buckets, at::zeros({5 * nn::kGrain}), recorder).finish();
  recorder.expect_all_sent_in_order(5 * nn::kGrain);
}

}  // namespace
}  // namespace nlptrain::parallel
