#pragma once

#include <cstdint>
#include <functional>

#include "nlptrain/core/parallel.h"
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
    return divide_rounding_up(rows, kWidestVector) * kWidestVector * depth;
  }
};

/// Rearranges columns [begin, end) of the input, [rows, depth].
void pack_rows(const FewRows& input, ConstMatrix values, std::int64_t begin, std::int64_t end);

/// The outputs that fill whole tiles, and so the best unit of work for a thread.
constexpr std::int64_t kOutputsAtOnce = 48;

/// result[rows, outputs] = input weight', with `weight` as [outputs, depth].
void multiply_few_rows(const FewRows& input, ConstMatrix weight, std::int64_t outputs,
                       Matrix result);

/// An output layer whose logits are looked at in the registers' order, and never stored.
struct LogitScan {
  ConstMatrix weight;
  const float* bias = nullptr;  ///< Optional.
  std::int64_t outputs = 0;
  /// For each `kOutputsAtOnce` and each row: the largest logit, and the sum of exp(logit - that).
  /// They have room for whole vectors.
  Matrix peaks;
  Matrix masses;
  /// Gets a row, an output and its logit, and returns what that row's next must exceed to be
  /// offered. A row's outputs come in rising order.
  std::function<float(std::int64_t, std::int64_t, float)> offer;
};

void scan_logits(const FewRows& input, const LogitScan& scan);

/// Leaves the peak and the mass of all `parts` in the place of the first's.
void join_softmax_parts(Matrix peaks, Matrix masses, std::int64_t parts, std::int64_t rows);

}  // namespace nlptrain::kernels
