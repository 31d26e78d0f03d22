#pragma once

#include "kernels/gpu/lanes.h"

namespace nlptrain::kernels::gpu {

/// One token's row of a dropout mask.
class RowMask {
 public:
  NLPTRAIN_PORTABLE RowMask(const Mask& mask, std::int64_t token)
      : mask_(mask), token_key_(mask.keys == nullptr ? RandomKey() : mask.keys[token]) {}

  /// Multiplies each of the values from `column` on by 0 or 1 / (1 - rate).
  template <int kLanes>
  NLPTRAIN_PORTABLE void apply(Floats<kLanes>& values, int column) const {
    if (mask_.keys == nullptr) return;
    // Not in the constructor, where it would hold up the row's loads until the key had come.
    const RandomKey key = token_key_.with(mask_.site);
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool drops = key.draw(static_cast<std::uint32_t>(column + lane)) < mask_.threshold;
      values[lane] *= drops ? 0 : mask_.scale;
    }
  }

 private:
  Mask mask_;
  RandomKey token_key_;
};

}  // namespace nlptrain::kernels::gpu
