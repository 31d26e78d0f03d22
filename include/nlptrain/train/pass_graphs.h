#pragma once

#include <map>
#include <memory>
#include <vector>

#include "nlptrain/nn/parameters.h"
#include "nlptrain/ops/backward.h"
#include "nlptrain/ops/gpu_backend.h"
#include "nlptrain/train/split.h"

namespace nlptrain::train {

/// Replays the forward and backward pass of a micro-batch as CUDA graphs.
///
/// Filler brings a micro-batch to one of a few shapes. A shape runs as usual the first time, and is
/// captured the second. Whatever differs between two passes of one shape is in device memory.
class PassGraphs {
 public:
  /// A pass is cut into graphs after each `bucket_size` completed gradient elements, so that those
  /// can be sent while it goes on; 0 for one graph.
  PassGraphs(const Split& split, const nn::Parameters& parameters, std::int64_t bucket_size);
  PassGraphs(const PassGraphs&) = delete;
  PassGraphs& operator=(const PassGraphs&) = delete;
  ~PassGraphs();

  /// Adds the gradients of a batch that is on the host, and returns its loss. The weights must all
  /// have arrived.
  at::Tensor run(const Batch& collated, const LossWeights& weights,
                 ops::GradientListener* listener);

  [[nodiscard]] std::int64_t replays() const { return replays_; }

 private:
  class Recording;

  void pass(const Batch& batch, ops::GradientListener* listener) const;

  const Split& split_;
  const nn::Parameters& parameters_;
  std::int64_t bucket_size_;
  at::Tensor gradient_scale_;
  at::Tensor summed_loss_;
  std::unique_ptr<ops::GraphRecorder> recorder_;
  // Null for a shape that has been seen once.
  std::map<std::vector<std::int64_t>, std::unique_ptr<Recording>> by_shape_;
  std::size_t recordings_ = 0;
  std::int64_t replays_ = 0;
};

}  // namespace nlptrain::train
