#pragma once

#include <cstdint>

#include "nlptrain/kernels/dropout.h"

namespace nlptrain::kernels {

/// One head of one sequence: dropout(softmax((query key' + bias) * scale)) value.
///
/// Scores exist for one block of queries at a time, and the backward pass computes them again, so
/// memory is linear in the length. With no keys the output is zero.
struct AttentionHead {
  ConstMatrix query;  ///< [queries, size]
  ConstMatrix key;    ///< [keys, size]
  ConstMatrix value;  ///< [keys, size]
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t size = 0;
  float scale = 1;
  bool causal = false;      ///< Query i sees keys 0 to i.
  std::int64_t window = 0;  ///< If above 0, only keys that are less than this far away.
  Dropout dropout;
  /// Optional. Query i adds `bias[j - i]` to its score of key j, so this points into an array.
  const float* bias = nullptr;
};

struct AttentionBackward {
  ConstMatrix output;
  ConstMatrix output_grad;
  const float* log_sums = nullptr;

  Matrix query_grad;
  Matrix key_grad;
  Matrix value_grad;
  float* bias_grad = nullptr;  ///< Optional. Laid out as the bias, and added to.
};

/// Also writes, per query, the logarithm of the softmax's denominator.
void attention_forward(const AttentionHead& head, Matrix output, float* log_sums);
void attention_backward(const AttentionHead& head, const AttentionBackward& op);

}  // namespace nlptrain::kernels
