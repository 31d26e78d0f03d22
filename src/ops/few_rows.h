#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "nlptrain/kernels/few_rows.h"

namespace nlptrain::ops {

/// A float32 matrix, rearranged for `kernels/few_rows` and cut into work for the threads.
class PackedRows {
 public:
  /// Some rows, and a stretch of the outputs that starts a whole number of `kOutputsAtOnce`.
  struct Piece {
    kernels::FewRows rows;
    std::int64_t first_row = 0;
    std::int64_t stretch = 0;
    std::int64_t begin = 0;
    std::int64_t end = 0;
  };

  PackedRows(const at::Tensor& input, std::int64_t outputs);

  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] std::int64_t stretches() const { return pieces_.back().stretch + 1; }

 private:
  at::Tensor packed_;
  std::vector<Piece> pieces_;
};

/// input weight', of float32 matrices that are not empty.
at::Tensor few_rows_product(const at::Tensor& input, const at::Tensor& weight);

}  // namespace nlptrain::ops
