#pragma once

#include <cstdint>

#include "nlptrain/kernels/matrix.h"

namespace nlptrain::ops {

struct ProductOperand {
  kernels::ConstMatrix stored;
  bool is_transposed = false;
};

/// result[rows, columns] = left[rows, depth] right[depth, columns], or += if `accumulate`.
struct RawProduct {
  ProductOperand left;
  ProductOperand right;
  kernels::Matrix result;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  bool accumulate = false;
};

/// Runs on all threads. An Error in a build without oneDNN.
void multiply_with_onednn(const RawProduct& product);

}  // namespace nlptrain::ops
