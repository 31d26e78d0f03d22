#pragma once

#include <gtest/gtest.h>

#include "nlptrain/ops/device.h"

namespace nlptrain::testing {

/// For tests that need a GPU: the simulated one if NLPTRAIN_SIMULATED_GPU is set. Ranks talk by
/// NCCL, even if they have to share a GPU. Tests start in float32.
class OnGpu : public ::testing::Test {
 protected:
  void SetUp() override;

  /// After a change to `gpu_`, too.
  void use_gpu(ops::Precision precision) const;
  static void use_cpu();

  ops::Gpu gpu_{c10::kCPU};
};

/// While it lives, whatever makes the host wait for the GPU throws, except waiting for a mark.
class ForbidWaiting {
 public:
  ForbidWaiting() { set(true); }
  ForbidWaiting(const ForbidWaiting&) = delete;
  ForbidWaiting& operator=(const ForbidWaiting&) = delete;
  ~ForbidWaiting() { set(false); }

 private:
  static void set(bool forbidden);
};

}  // namespace nlptrain::testing
