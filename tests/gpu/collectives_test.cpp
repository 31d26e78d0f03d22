#include <ATen/ops/arange.h>
#include <gmock/gmock.h>

#include "gpu/on_gpu.h"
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
      own.neg_();
      collectives.all_gather(buffer);
      collectives.join();
      EXPECT_TRUE(buffer.neg().cpu().equal(expected)) << shard;
    }
  }
};

// Ranks that share a GPU cannot form one NCCL group, so each then forms its own.
TEST_F(GpuCollectivesOverRanks, NcclSumsAndGathers) {
  if (gpu_.config.collectives == GpuTransport::kNccl) {
    expect_sums(*gpu_backend()->connect(world(), 60));
    return;
  }
  const auto alone = world().split(world().rank());
  const at::Tensor buffer = at::arange(5, at::kFloat).to(gpu_.device);
  const auto collectives = gpu_backend()->connect(*alone, 60);
  collectives->reduce_scatter(buffer);
  collectives->join();
  collectives->all_gather(buffer);
  collectives->join();
  EXPECT_EQ(buffer.sum().item<float>(), 10);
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
