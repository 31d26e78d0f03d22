#pragma once

#include <cstdint>

#include "nlptrain/kernels/matrix.h"

/// A linear layer on the few rows of a step of generation. A BLAS would rearrange the whole weight
/// at every call, which takes longer than the arithmetic. Here only the rows are rearranged, and
/// the weight is read once, as it lies. A row's result does not depend on the others.
namespace nlptrain::kernels {

struct FewRows {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  float* packed = nullptr;  ///< Has room for `packed_size()`.

  [[nodiscard]] std::int64_t packed_size() const {
    constexpr std::int64_t kWidestVector = 16;
    return (rows + kWidestVector - 1) / kWidestVector * kWidestVector * depth;
  }
};

/// Rearranges columns [begin, end) of the input, [rows, depth].
void pack_rows(const FewRows& input, ConstMatrix values, std::int64_t begin, std::int64_t end);

/// The outputs that fill whole tiles, and so the best unit of work for a thread.
constexpr std::int64_t kOutputsAtOnce = 48;

/// result[rows, outputs] = input weight', with `weight` as [outputs, depth].
void multiply_few_rows(const FewRows& input, ConstMatrix weight, std::int64_t outputs,
                       Matrix result);

}  // namespace nlptrain::kernels
