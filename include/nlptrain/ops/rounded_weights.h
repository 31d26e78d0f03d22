#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <map>

namespace nlptrain::ops {

/// A promise that a whole buffer of weights does not change while this lives. In 16 bits they are
/// then rounded once and not at every use: all together on a GPU, and each at its first use on a
/// CPU.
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

  /// `pack(weight)`, kept from the first call with this view of it. Undefined if it is in no
  /// buffer.
  static at::Tensor packed(const at::Tensor& weight, at::Tensor (*pack)(const at::Tensor&));

 private:
  at::Tensor buffer_;
  at::Tensor rounded_;
  // By offset, sizes and strides.
  mutable std::map<std::array<std::int64_t, 5>, at::Tensor> packed_;
  const RoundedWeights* outer_;
};

}  // namespace nlptrain::ops
