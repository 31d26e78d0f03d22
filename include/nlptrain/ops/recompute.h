#pragma once

#include <functional>

#include "nlptrain/ops/ops.h"

/// Activation checkpointing: a layer keeps only its input, and runs again in the backward pass.
/// Dropout is keyed, so the second run draws the same masks.
namespace nlptrain::ops {

/// Turns recomputation on or off for this thread while it lives, as `at::NoGradGuard` does history.
class RecomputeGuard {
 public:
  explicit RecomputeGuard(bool enabled);
  RecomputeGuard(const RecomputeGuard&) = delete;
  RecomputeGuard& operator=(const RecomputeGuard&) = delete;
  ~RecomputeGuard();

 private:
  bool previous_;
};

/// It may be called as late as the backward pass, so it must own what it captures. Any tensor with
/// history must reach it as an argument: the second is for one such as an encoder's output.
using Layer = std::function<Branch(const Branch&, const at::Tensor&)>;

/// `layer(input, context)`.
Branch recomputable(const Layer& layer, const Branch& input, const at::Tensor& context = {});

}  // namespace nlptrain::ops
