#pragma once

#include <cstdint>

#include "nlptrain/kernels/matrix.h"

/// oneDNN's matmuls, on all threads. Each is an Error in a build without oneDNN.
namespace nlptrain::ops {

struct ProductOperand {
  enum class Layout : std::uint8_t {
    kByRows,
    kByColumns,
    kPacked,  ///< By `pack_bfloat16`.
  };
  void* data = nullptr;
  Layout layout = Layout::kByRows;
  std::int64_t stride = 0;  ///< From one row or column to the next.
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

void multiply_float32(const RawProduct& product);

/// Whether oneDNN has AMX or AVX-512 BF16 to do the following with.
bool onednn_has_bfloat16();

/// The operands are bf16, and the result is float32.
void multiply_bfloat16(const RawProduct& product);

/// Rearranges a right operand as the matmul reads it, into memory of `packed_bytes`.
void pack_bfloat16(const ProductOperand& right, std::int64_t depth, std::int64_t columns,
                   void* packed);
std::int64_t packed_bytes(std::int64_t depth, std::int64_t columns);

}  // namespace nlptrain::ops
