#pragma once

#include <cstdint>

#include "nlptrain/kernels/gpu/kernels.h"

namespace nlptrain::kernels::gpu {

/// As it lies in memory, row after row.
struct Matrix {
  Array array;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t stride = 0;     ///< From one row to the next.
  bool is_transposed = false;  ///< Whether the product uses its transpose.
};

/// left times right, which have 16 bits and are not empty, summed in float32.
struct Product {
  Matrix left;
  Matrix right;
  Matrix result;      ///< Never transposed. Of the operands' type, or float32.
  Array bias;         ///< Optional; added to each row, and of the result's type.
  bool adds = false;  ///< To the result, instead of replacing it.
};

/// Queues the product on a CUDA stream, and never beside one on another. Only a CUDA build has it.
/// False if cuBLASLt has no algorithm for it.
[[nodiscard]] bool multiply_on_cuda(const Product& product, void* stream);

}  // namespace nlptrain::kernels::gpu
