#pragma once

#include "nlptrain/ops/ops.h"

namespace nlptrain::ops {

/// The bucket of a key `offset` places after its query. Without a causal mask, half of the buckets
/// are for later keys.
std::int64_t bucket_of(std::int64_t offset, const RelativeBias& bias, bool causal);

/// A relative bias spelt out for each offset, which is how kernels read it.
class OffsetBias {
 public:
  /// For sequences of up to `longest` tokens. Without a table there are no values.
  OffsetBias(const RelativeBias& bias, bool causal, std::int64_t longest);
  explicit OffsetBias(const Attention& attention);

  /// [heads, offsets], with no history. Offset 0 is at `centre()`.
  [[nodiscard]] const at::Tensor& values() const { return values_; }
  [[nodiscard]] std::int64_t centre() const { return centre_; }

  /// Takes the gradient of `values()` back to the table, which must be trained.
  void add_gradient(const at::Tensor& gradient) const;

 private:
  at::Tensor table_;
  std::int64_t centre_;
  at::Tensor buckets_;
  at::Tensor values_;
};

}  // namespace nlptrain::ops
