#pragma once

#include <ATen/core/Tensor.h>

namespace nlptrain::ops {

/// A promise that a whole buffer of weights does not change while this lives. A GPU that works in
/// 16 bits then rounds them all at once, and not each at every use.
class RoundedWeights {
 public:
  /// If the buffer `is_arriving`, each part must be given to `round` before it is used.
  explicit RoundedWeights(const at::Tensor& buffer, bool is_arriving = false);
  RoundedWeights(const RoundedWeights&) = delete;
  RoundedWeights& operator=(const RoundedWeights&) = delete;
  ~RoundedWeights();

  void round(std::int64_t begin, std::int64_t size) const;

  /// A GPU's weight in the type of its products, with no history. It need not be in any buffer.
  static at::Tensor of(const at::Tensor& weight);

 private:
  at::Tensor buffer_;
  at::Tensor rounded_;
  const RoundedWeights* outer_;
};

}  // namespace nlptrain::ops
