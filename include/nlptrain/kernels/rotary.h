#pragma once

#include <cstdint>

#include "nlptrain/kernels/matrix.h"

namespace nlptrain::kernels {

/// Turns each pair (i, i + size / 2) of a row's first `heads` heads, and copies the other heads.
struct Rotate {
  const float* input = nullptr;
  float* output = nullptr;
  const float* cosines = nullptr;  ///< [rows, size / 2]
  const float* sines = nullptr;
  std::int64_t heads = 0;
  std::int64_t size = 0;
  float direction = 1;  ///< -1 turns back, which is the backward pass.
};

void rotate(const Rows& rows, const Rotate& op);

}  // namespace nlptrain::kernels
