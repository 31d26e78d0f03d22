// Matrix products for operands that fit in the cache, as one attention head's do. BLAS would pack
// them again on every call, which at these sizes costs as much as the arithmetic.
#if defined(NLPTRAIN_KERNELS_SMALL_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NLPTRAIN_KERNELS_SMALL_PRODUCT_INL_H
#undef NLPTRAIN_KERNELS_SMALL_PRODUCT_INL_H
#else
#define NLPTRAIN_KERNELS_SMALL_PRODUCT_INL_H
#endif

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {

/// The left operand. Its elements are broadcast one at a time, so transposing it is free.
struct Left {
  const float* data;
  std::int64_t row_stride;
  std::int64_t depth_stride;
};

template <class Float>
HWY_INLINE Left as_is(Strided<Float> matrix) {
  return {matrix.data, matrix.stride, 1};
}
template <class Float>
HWY_INLINE Left transposed(Strided<Float> matrix) {
  return {matrix.data, 1, matrix.stride};
}

/// result[rows, columns] = left[rows, depth] right[depth, columns], or += if `accumulate`.
/// The rows of `right` and `result` must have room for `columns` rounded up to whole vectors.
struct Product {
  Left left;
  Matrix right;
  Matrix result;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  bool accumulate = false;
};

// A tile of the result stays in registers: 24 of 32, or 12 of 16.
inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = HWY_REGISTERS >= 32 ? 4 : 2;

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const Product& product, std::int64_t row, std::int64_t column) {
  // NOLINTBEGIN(modernize-avoid-c-arrays): std::array drops the attributes of vector types.
  Vector tile[kRows][kVectors];
  Vector right[kVectors];
  // NOLINTEND(modernize-avoid-c-arrays)
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) tile[r][v] = splat(0);
  }
  const Left left = product.left;
  const float* left_column = left.data + row * left.row_stride;
  const float* right_row = product.right.data + column;
  HWY_UNROLL(4)
  for (std::int64_t k = 0; k < product.depth; ++k) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) right[v] = hn::LoadU(kFloats, right_row + v * kLanes);
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) {
      const Vector factor = splat(left_column[r * left.row_stride]);
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) tile[r][v] = hn::MulAdd(factor, right[v], tile[r][v]);
    }
    left_column += left.depth_stride;
    right_row += product.right.stride;
  }
  // The old result is added last, so that long sums are taken in blocks.
  const Matrix result = product.result.from(row, column);
  const bool accumulate = product.accumulate;
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      const Whole at{v * kLanes};
      at.store(accumulate ? hn::Add(tile[r][v], at.load(result.row(r))) : tile[r][v],
               result.row(r));
    }
  }
}

// Each of these covers what it can with its own tile size, and hands the rest to the next smaller.
template <int kRows, int kVectors>
HWY_INLINE void multiply_rows(const Product& product, std::int64_t row, std::int64_t column) {
  for (; row + kRows <= product.rows; row += kRows)
    multiply_tile<kRows, kVectors>(product, row, column);
  if constexpr (kRows > 1) multiply_rows<kRows - 1, kVectors>(product, row, column);
}

template <int kVectors>
HWY_INLINE void multiply_columns(const Product& product, std::int64_t column) {
  for (; column + (kVectors - 1) * kLanes < product.columns; column += kVectors * kLanes) {
    multiply_rows<kTileRows, kVectors>(product, 0, column);
  }
  if constexpr (kVectors > 1) multiply_columns<kVectors - 1>(product, column);
}

inline void multiply(const Product& product) {
  multiply_columns<kTileVectors>(product, 0);
}

}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
