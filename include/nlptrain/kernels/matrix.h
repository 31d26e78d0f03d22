#pragma once

#include <cstdint>
#include <type_traits>

namespace nlptrain::kernels {

/// Rows of floats, `stride` floats apart.
template <class Float>
struct Strided {
  Float* data = nullptr;
  std::int64_t stride = 0;

  [[nodiscard]] Float* row(std::int64_t index) const { return data + index * stride; }
  /// The matrix that starts at this element.
  [[nodiscard]] Strided from(std::int64_t first_row, std::int64_t column = 0) const {
    return {row(first_row) + column, stride};
  }
  // NOLINTNEXTLINE(google-explicit-constructor): as a pointer converts to a pointer to const.
  operator Strided<const Float>() const
    requires(!std::is_const_v<Float>)
  {
    return {data, stride};
  }
};
using Matrix = Strided<float>;
using ConstMatrix = Strided<const float>;

/// Rows [begin, end) of dense matrices that are `width` wide. Kernels are single-threaded: the
/// caller gives each thread its own rows.
struct Rows {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t width = 0;
};

}  // namespace nlptrain::kernels
