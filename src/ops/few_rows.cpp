#include "few_rows.h"

#include <ATen/Parallel.h>

#include <algorithm>

#include "nlptrain/core/parallel.h"

namespace nlptrain::ops {

PackedRows::PackedRows(const at::Tensor& input, std::int64_t outputs) {
  // So that a block of rows stays in a core's own cache while the weight goes by.
  constexpr std::int64_t kBlockFloats = 1 << 17;
  constexpr std::int64_t kLeastRows = 64;
  constexpr std::int64_t kColumnsAtOnce = 64;
  const at::Tensor dense = input.stride(1) == 1 ? input : input.contiguous();
  const kernels::ConstMatrix values{dense.const_data_ptr<float>(), dense.stride(0)};
  const std::int64_t rows = input.size(0);
  const std::int64_t depth = input.size(1);
  const std::int64_t block_rows =
      std::max<std::int64_t>(kBlockFloats / depth / kLeastRows, 2) * kLeastRows;
  const std::int64_t blocks = divide_rounding_up(rows, block_rows);
  packed_ = input.new_empty({kernels::FewRows{rows, depth}.packed_size()});
  const auto block_at = [&](std::int64_t first) {
    return kernels::FewRows{std::min(block_rows, rows - first), depth,
                            packed_.data_ptr<float>() + first * depth};
  };

  const std::int64_t bands = divide_rounding_up(depth, kColumnsAtOnce);
  parallel_each(blocks * bands, [&](std::int64_t item) {
    const std::int64_t first = item / bands * block_rows;
    const std::int64_t column = item % bands * kColumnsAtOnce;
    kernels::pack_rows(block_at(first), values.from(first), column,
                       std::min(column + kColumnsAtOnce, depth));
  });

  // Few and long stretches, since each starts with nothing prefetched.
  const std::int64_t cuts = 4 * std::int64_t{at::get_num_threads()};
  const std::int64_t length =
      divide_rounding_up(outputs, cuts * kernels::kOutputsAtOnce) * kernels::kOutputsAtOnce;
  for (std::int64_t first = 0; first < rows; first += block_rows) {
    for (std::int64_t begin = 0; begin < outputs; begin += length)
      pieces_.push_back(
          {block_at(first), first, begin / length, begin, std::min(begin + length, outputs)});
  }
}

at::Tensor few_rows_product(const at::Tensor& input, const at::Tensor& weight) {
  const PackedRows packed(input, weight.size(0));
  const at::Tensor dense = weight.contiguous();
  const at::Tensor result = input.new_empty({input.size(0), weight.size(0)});
  const kernels::ConstMatrix factors{dense.const_data_ptr<float>(), weight.size(1)};
  const kernels::Matrix sums{result.data_ptr<float>(), weight.size(0)};
  parallel_each(std::ssize(packed.pieces()), [&](std::int64_t i) {
    const PackedRows::Piece& piece = packed.pieces()[i];
    kernels::multiply_few_rows(piece.rows, factors.from(piece.begin), piece.end - piece.begin,
                               sums.from(piece.first_row, piece.begin));
  });
  return result;
}

}  // namespace nlptrain::ops
