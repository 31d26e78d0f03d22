#pragma once

#include <gtest/gtest.h>

#include <string>

#include "nlptrain/core/system.h"

namespace nlptrain::testing {

inline bool gpu_is_simulated() {
  return environment_variable("NLPTRAIN_SIMULATED_GPU").has_value();
}

/// From a fixture's `SetUp`, ends a test that has no GPU.
inline void skip_for_want_of_a_gpu(const std::string& reason) {
  if (gpu_is_simulated() || environment_variable("NLPTRAIN_REQUIRE_GPU")) FAIL() << reason;
  GTEST_SKIP() << reason;
}

}  // namespace nlptrain::testing
