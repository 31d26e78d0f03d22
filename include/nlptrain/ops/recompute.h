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

/// While it lives, a `linear` on the CPU does not keep `tensor` for its backward pass, but calls
/// `remake` there. That must own what it captures. Only this thread's latest one counts.
class Remade {
 public:
  using Source = std::function<at::Tensor()>;

  Remade(at::Tensor tensor, Source remake);
  Remade(const Remade&) = delete;
  Remade& operator=(const Remade&) = delete;
  ~Remade();

  /// What gives `tensor` in the backward pass, or else `operand`, its copy for matmuls.
  static Source keep(const at::Tensor& tensor, const at::Tensor& operand);

 private:
  at::Tensor tensor_;
  Source remake_;
  const Remade* previous_;
};

}  // namespace nlptrain::ops
