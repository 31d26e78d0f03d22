#include "nlptrain/ops/collectives.h"

#include <ATen/ops/arange.h>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/alarm.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/ops/self_test.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops {
namespace {

// Each transfer is over when its call returns.
class MpiCollectives final : public Collectives {
 public:
  explicit MpiCollectives(const comm::Communicator& ranks) : ranks_(ranks) {}

  void reduce_scatter(const at::Tensor& buffer) override {
    if (ranks_.size() == 1) return;
    edit_on_host(buffer, [&](std::span<float> values) { ranks_.reduce_scatter(values); });
  }
  void add_shards(const at::Tensor& buffer, const at::Tensor& total, bool /*in_order*/) override {
    if (ranks_.size() == 1) {
      total.add_(buffer);
      return;
    }
    edit_on_host(
        total, [&](std::span<float> sums) { ranks_.add_shards(floats_of(on_host(buffer)), sums); });
  }
  void all_gather(const at::Tensor& buffer) override {
    if (ranks_.size() == 1) return;
    edit_on_host(buffer, [&](std::span<float> values) { ranks_.all_gather(values); });
  }
  void join() override {}
  [[nodiscard]] std::function<void()> fence() override {
    return [] {};
  }

 private:
  const comm::Communicator& ranks_;
};

std::unique_ptr<Collectives> open_transport(const comm::Communicator& ranks) {
  const std::optional<Gpu>& gpu = current_gpu();
  if (!gpu || gpu->config.collectives == GpuTransport::kMpi || ranks.size() == 1)
    return std::make_unique<MpiCollectives>(ranks);
  const char* advice = gpu->is_confined
                           ? "; each rank sees only its own GPU, which can keep NCCL from reaching "
                             "the others, so ask Slurm for --gpus-per-node and --gpu-bind=none"
                           : "";
  return gpu_backend()->connect(ranks, {gpu->config.timeout_seconds, advice});
}

// Whole numbers, whose sums are exact in any order on up to 30,000 ranks.
void test_known_sums(const comm::Communicator& ranks, Collectives& collectives) {
  const int count = ranks.size();
  const std::int64_t shard = (1 << 20) / count;
  const at::Tensor pattern = at::arange(shard * count, at::kFloat).remainder(509);
  double offsets = 0;
  for (int rank = 0; rank < count; ++rank) offsets += rank % 8;
  const at::Tensor expected = pattern.mul(count).add(offsets);

  const at::Tensor buffer = upload(pattern, current_device()).add(ranks.rank() % 8);
  collectives.reduce_scatter(buffer);
  collectives.join();
  const at::Tensor own_sums = buffer.chunk(count)[ranks.rank()].clone();
  collectives.all_gather(buffer);
  collectives.join();
  const at::Tensor all_sums = buffer.cpu();
  comm::heed_alarm(ranks);
  comm::on_all(ranks, [&] {
    self_test::require_close("the reduce-scatter of known numbers", own_sums,
                             expected.chunk(count)[ranks.rank()], 0);
  });
  comm::on_all(ranks, [&] {
    self_test::require_close("the all-gather of known numbers", all_sums, expected, 0);
  });
}

}  // namespace

std::unique_ptr<Collectives> connect(const comm::Communicator& ranks) {
  std::unique_ptr<Collectives> collectives = open_transport(ranks);
  if (self_test::is_on() && ranks.size() > 1) test_known_sums(ranks, *collectives);
  return collectives;
}

void broadcast(const comm::Communicator& ranks, const at::Tensor& tensor) {
  if (ranks.size() == 1) return;
  edit_on_host(
      tensor, [&](std::span<float> values) { ranks.broadcast(std::as_writable_bytes(values), 0); });
}

}  // namespace nlptrain::ops
