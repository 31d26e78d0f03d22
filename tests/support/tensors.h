#pragma once

#include <ATen/core/Tensor.h>
#include <gtest/gtest.h>

namespace nlptrain::testing {

/// Whether every element is within `tolerance` of the expected one, relative to the largest of
/// those, so that small values cannot pass as zeros.
inline ::testing::AssertionResult is_close(const at::Tensor& actual, const at::Tensor& expected,
                                           double tolerance) {
  if (actual.sizes() != expected.sizes())
    return ::testing::AssertionFailure() << actual.sizes() << " is not " << expected.sizes();
  if (actual.numel() == 0) return ::testing::AssertionSuccess();
  const auto error = actual.sub(expected).abs().max().item<double>();
  const auto largest = expected.abs().max().item<double>();
  if (error <= tolerance * largest) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "off by " << error << " among values of up to " << largest;
}

}  // namespace nlptrain::testing
