#pragma once

#include <cstdint>

#include "nlptrain/core/random.h"
#include "nlptrain/kernels/matrix.h"

namespace nlptrain::kernels {

/// A dropout mask that is never stored: an element is kept if `key(row).draw(column)` is at least
/// `threshold()`, which the backward pass works out again.
struct Dropout {
  float rate = 0;  ///< In [0, 1).
  std::uint64_t site = 0;
  const RandomKey* row_keys = nullptr;  ///< One per row; unused at rate 0.

  [[nodiscard]] bool active() const { return rate > 0; }
  [[nodiscard]] RandomKey key(std::int64_t row) const { return row_keys[row].with(site); }
  [[nodiscard]] std::uint32_t threshold() const {
    return static_cast<std::uint32_t>(static_cast<double>(rate) * 0x1p32);
  }
  [[nodiscard]] float scale() const { return 1 / (1 - rate); }

  /// The mask of one attention head, whose rows are queries and whose columns are keys.
  [[nodiscard]] Dropout for_head(std::int64_t head, std::int64_t first_row) const {
    if (!active()) return {};
    return {rate, RandomKey(site).with(head).bits(), row_keys + first_row};
  }
};

/// output = dropout(input). It is its own backward pass.
void apply_dropout(const Rows& rows, const Dropout& dropout, const float* input, float* output);

}  // namespace nlptrain::kernels
