#pragma once

#include <ATen/core/Tensor.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "nlptrain/data/packed.h"

namespace nlptrain::testing {

/// Whether every element is within `tolerance` of the expected one, relative to the largest of
/// those if that is above 1.
inline ::testing::AssertionResult is_close(const at::Tensor& actual, const at::Tensor& expected,
                                           double tolerance) {
  if (actual.sizes() != expected.sizes())
    return ::testing::AssertionFailure() << actual.sizes() << " is not " << expected.sizes();
  if (actual.numel() == 0) return ::testing::AssertionSuccess();
  const auto error = actual.sub(expected).abs().max().item<double>();
  if (error <= tolerance * std::max(1.0, expected.abs().max().item<double>()))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "off by " << error;
}

/// A training batch with sequences of these lengths.
inline data::PackedPtr batch_of(const std::vector<std::int64_t>& lengths) {
  auto batch = std::make_shared<data::Packed>();
  for (const std::int64_t length : lengths)
    batch->append(std::vector<std::int32_t>(length), RandomKey(batch->sequences()));
  return batch;
}

}  // namespace nlptrain::testing
