#pragma once

#include <cstdint>

#include "nlptrain/kernels/matrix.h"

namespace nlptrain::kernels {

/// One head of a few queries: softmax((query key' + bias + mask) * scale) value. With so few, a
/// product would not repay rearranging the keys, and hidden ones can be skipped.
struct CachedHead {
  ConstMatrix query;  ///< [queries, size]
  ConstMatrix key;    ///< [keys, size]
  ConstMatrix value;  ///< [keys, size]
  ConstMatrix mask;   ///< Optional. [queries, keys] of 0 or minus infinity; no row hides all.
  const float* bias = nullptr;  ///< Optional. One per key.
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t size = 0;
  float scale = 1;
};

void cached_attention(const CachedHead& head, Matrix output);

}  // namespace nlptrain::kernels
