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
      : group_(ranks, options), stream_(stream) {}

  void reduce_scatter(const at::Tensor& buffer) override {
    group_.reduce_scatter(device_floats_of(buffer), stream_);
  }
  void all_gather(const at::Tensor& buffer) override {
    group_.all_gather(device_floats_of(buffer), stream_);
  }
  void join() override { group_.join(stream_); }

 private:
  static std::span<float> device_floats_of(const at::Tensor& tensor) {
    TORCH_CHECK(tensor.scalar_type() == at::kFloat, "collectives take float32");
    return {pointer_to<float>(tensor), static_cast<std::size_t>(tensor.numel())};
  }

  Group group_;
  void* stream_;
};

}  // namespace nlptrain::ops::gpu
