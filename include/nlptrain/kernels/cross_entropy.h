#pragma once

#include <cstdint>
#include <span>

namespace nlptrain::kernels {

/// Softmax cross-entropy against a target that puts `smoothing` evenly on all classes and the rest
/// on the label, as `torch.nn.functional.cross_entropy` does.
struct CrossEntropy {
  const float* bias = nullptr;  ///< Added to the logits.
  float smoothing = 0;
  float gradient_scale = 1;
};

/// Returns the loss of one row, and replaces its logits by their gradient times `gradient_scale`.
float cross_entropy_in_place(const CrossEntropy& op, std::span<float> logits, std::int64_t label);

}  // namespace nlptrain::kernels
