#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "nlptrain/comm/nccl_group.h"
#include "nlptrain/ops/collectives.h"
#include "nlptrain/ops/gpu_launch.h"

namespace nlptrain::ops::gpu {

/// `Group` is `comm::NcclGroup`, which the tests compile a second time against a stand-in for NCCL.
template <class Group>
class NcclCollectives final : public Collectives {
 public:
  /// `stream` is the `cudaStream_t` that the step runs on.
  NcclCollectives(const comm::Communicator& ranks, const comm::NcclOptions& options, void* stream)
      : group_(ranks, options), stream_(stream), rank_(ranks.rank()), ranks_(ranks.size()) {}

  void reduce_scatter(const at::Tensor& buffer) override {
    group_.reduce_scatter(device_floats_of(buffer), stream_);
  }
  // NCCL's own sums take an order that depends on the ranks and their network.
  void add_shards(const at::Tensor& buffer, const at::Tensor& total, bool in_order) override {
    if (!in_order) {
      reduce_scatter(buffer);
      additions_.emplace_back(total, buffer.chunk(ranks_)[rank_]);
      return;
    }
    const at::Tensor received = buffer.new_empty(buffer.sizes());
    group_.all_to_all(device_floats_of(buffer), device_floats_of(received), stream_);
    for (const at::Tensor& term : received.chunk(ranks_)) additions_.emplace_back(total, term);
  }
  void all_gather(const at::Tensor& buffer) override {
    group_.all_gather(device_floats_of(buffer), stream_);
  }
  void join() override {
    fence()();
    for (const auto& [total, term] : std::exchange(additions_, {})) total.add_(term);
  }
  [[nodiscard]] std::function<void()> fence() override { return group_.fence(stream_); }

 private:
  static std::span<float> device_floats_of(const at::Tensor& tensor) {
    TORCH_CHECK(tensor.scalar_type() == at::kFloat, "collectives take float32");
    return {pointer_to<float>(tensor), static_cast<std::size_t>(tensor.numel())};
  }

  std::vector<std::pair<at::Tensor, at::Tensor>> additions_;  // That wait for their terms.
  Group group_;
  void* stream_;
  int rank_;
  int ranks_;
};

}  // namespace nlptrain::ops::gpu
