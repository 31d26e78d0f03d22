// Copies of small matrices into the layouts that products want.
#if defined(NLPTRAIN_KERNELS_COPYING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NLPTRAIN_KERNELS_COPYING_INL_H
#undef NLPTRAIN_KERNELS_COPYING_INL_H
#else
#define NLPTRAIN_KERNELS_COPYING_INL_H
#endif

#include <algorithm>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {

HWY_INLINE void copy_rows(ConstMatrix from, Matrix to, std::int64_t rows, std::int64_t width) {
  for (std::int64_t row = 0; row < rows; ++row) {
    for_each_vector(width,
                    [&](auto at) HWY_ATTR { at.store(at.load(from.row(row)), to.row(row)); });
  }
}

/// Transposes 4 x 4 elements, which is what every instruction set can shuffle cheaply.
HWY_INLINE void transpose_square(ConstMatrix from, Matrix to) {
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < 16; ++i) to.row(i % 4)[i / 4] = from.row(i / 4)[i % 4];
#else
  const hn::Full128<float> four;
  const auto row = [&](int index) HWY_ATTR { return hn::LoadU(four, from.row(index)); };
  const auto even_lower = hn::InterleaveLower(four, row(0), row(2));
  const auto even_upper = hn::InterleaveUpper(four, row(0), row(2));
  const auto odd_lower = hn::InterleaveLower(four, row(1), row(3));
  const auto odd_upper = hn::InterleaveUpper(four, row(1), row(3));
  hn::StoreU(hn::InterleaveLower(four, even_lower, odd_lower), four, to.row(0));
  hn::StoreU(hn::InterleaveUpper(four, even_lower, odd_lower), four, to.row(1));
  hn::StoreU(hn::InterleaveLower(four, even_upper, odd_upper), four, to.row(2));
  hn::StoreU(hn::InterleaveUpper(four, even_upper, odd_upper), four, to.row(3));
#endif
}

/// `from` is [rows, width], and `to` is [width, rows].
inline void transpose(ConstMatrix from, Matrix to, std::int64_t rows, std::int64_t width) {
  constexpr std::int64_t kSquare = 4;
  constexpr std::int64_t kCacheLine = 16;
  const std::int64_t whole_rows = rows / kSquare * kSquare;
  const std::int64_t whole_columns = width / kSquare * kSquare;
  // A band of rows fills whole cache lines of `to`.
  for (std::int64_t band = 0; band < whole_rows; band += kCacheLine) {
    const std::int64_t band_end = std::min(whole_rows, band + kCacheLine);
    for (std::int64_t column = 0; column < whole_columns; column += kSquare) {
      for (std::int64_t row = band; row < band_end; row += kSquare) {
        // NOLINTNEXTLINE(readability-suspicious-call-argument): the swap is the transposing.
        transpose_square(from.from(row, column), to.from(column, row));
      }
    }
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = row < whole_rows ? whole_columns : 0; column < width; ++column)
      to.row(column)[row] = from.row(row)[column];
  }
}

}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
