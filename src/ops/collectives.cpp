#include "nlptrain/ops/collectives.h"

#include "nlptrain/ops/gpu_backend.h"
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
  void all_gather(const at::Tensor& buffer) override {
    if (ranks_.size() == 1) return;
    edit_on_host(buffer, [&](std::span<float> values) { ranks_.all_gather(values); });
  }
  void join() override {}

 private:
  const comm::Communicator& ranks_;
};

}  // namespace

std::unique_ptr<Collectives> connect(const comm::Communicator& ranks) {
  const std::optional<Gpu>& gpu = current_gpu();
  if (gpu && gpu->config.collectives == GpuTransport::kNccl && ranks.size() > 1)
    return gpu_backend()->connect(ranks, gpu->config.timeout_seconds);
  return std::make_unique<MpiCollectives>(ranks);
}

void broadcast(const comm::Communicator& ranks, const at::Tensor& tensor) {
  if (ranks.size() == 1) return;
  edit_on_host(
      tensor, [&](std::span<float> values) { ranks.broadcast(std::as_writable_bytes(values), 0); });
}

}  // namespace nlptrain::ops
