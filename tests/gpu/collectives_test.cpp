#include <ATen/ops/arange.h>
#include <gmock/gmock.h>

#include "gpu/on_gpu.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/attempt.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/tensors.h"
#include "support/ranks.h"

namespace nlptrain::ops {
namespace {

using testing::world;

class GpuCollectivesOverRanks : public testing::OnGpu {
 protected:
  // The buffer is made by queued work and used by more, so a missing wait either way would show.
  void expect_sums(Collectives& collectives) const {
    const int ranks = world().size();
    for (const std::int64_t shard : {1, 600'001}) {
      const at::Tensor pattern = at::arange(shard * ranks, at::kFloat).remainder(1009);
      const at::Tensor expected = pattern.mul(ranks * (ranks + 1) / 2);
      const at::Tensor buffer = upload(pattern, gpu_.device).mul(world().rank() + 1);
      collectives.reduce_scatter(buffer);
      collectives.join();
      const at::Tensor own = buffer.chunk(ranks)[world().rank()];
      EXPECT_TRUE(own.cpu().equal(expected.chunk(ranks)[world().rank()])) << shard;
      for (const bool in_order : {false, true}) {
        const at::Tensor total = own.new_ones(own.sizes());
        const at::Tensor terms = upload(pattern, gpu_.device).mul(world().rank() + 1);
        collectives.add_shards(terms, total, in_order);
        collectives.join();
        EXPECT_TRUE(total.cpu().equal(own.cpu().add(1))) << shard;
      }
      own.neg_();
      collectives.all_gather(buffer);
      collectives.join();
      EXPECT_TRUE(buffer.neg().cpu().equal(expected)) << shard;
    }
  }
};

TEST_F(GpuCollectivesOverRanks, NcclSumsAndGathers) {
  expect_sums(*gpu_backend()->connect(world(), {60}));
}

// The others have queued a sum that the culprit never joins, and wait for their GPUs.
TEST_F(GpuCollectivesOverRanks, OneRanksFailureAbortsNcclAndTheGroupGoesOn) {
  const auto sum = [&](const comm::Communicator& ranks, int culprit) {
    const auto collectives = gpu_backend()->connect(ranks, {60});
    expect_sums(*collectives);
    if (ranks.rank() == culprit) throw Error("out of memory");
    const at::Tensor buffer = upload(at::arange(600, at::kFloat), gpu_.device);
    collectives->reduce_scatter(buffer);
    collectives->join();
    mark_now()->wait();
    comm::sum(ranks, 0);
  };
  for (int culprit = 0; culprit < world().size(); ++culprit) {
    const comm::Outcome outcome =
        comm::attempt(world(), [&](const comm::Communicator& ranks) { sum(ranks, culprit); });
    EXPECT_EQ(outcome.message, "out of memory");
  }
  EXPECT_EQ(comm::attempt(world(), [&](const comm::Communicator& ranks) { sum(ranks, -1); }).kind,
            comm::Outcome::Kind::kDone);
}

TEST_F(GpuCollectivesOverRanks, StagingThroughMpiSumsAndGathers) {
  gpu_.config.collectives = GpuTransport::kMpi;
  use_gpu(Precision::kFloat32);
  expect_sums(*connect(world()));
}

TEST_F(GpuCollectivesOverRanks, BroadcastGivesTheRootsValues) {
  const at::Tensor values = at::arange(5, at::kFloat).to(gpu_.device).add(world().rank());
  broadcast(world(), values);
  EXPECT_TRUE(values.cpu().equal(at::arange(5, at::kFloat)));
}

}  // namespace
}  // namespace nlptrain::ops
