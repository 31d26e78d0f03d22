// What the kernels share. Highway compiles this once per instruction set, hence the toggling guard.
#if defined(NLPTRAIN_KERNELS_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NLPTRAIN_KERNELS_VECTORS_INL_H
#undef NLPTRAIN_KERNELS_VECTORS_INL_H
#else
#define NLPTRAIN_KERNELS_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <limits>
#include <numbers>

#include "nlptrain/kernels/dropout.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr Words kWords;
inline constexpr std::int64_t kLanes = hn::MaxLanes(kFloats);
inline constexpr float kLowest = std::numeric_limits<float>::lowest();

HWY_INLINE Vector splat(float value) {
  return hn::Set(kFloats, value);
}
HWY_INLINE float sum_of_lanes(Vector values) {
  return hn::ReduceSum(kFloats, values);
}

/// e^x for x up to 88, within about one unit in the last place, and 0 below -87. Giving up the
/// extremes makes it half as long as Highway's, which GELU and softmax spend their time in.
HWY_INLINE Vector exponential(Vector x) {
  // Adding this rounds to a whole number n, and leaves 2^n's exponent in the lowest bits.
  constexpr float kRounder = 0x1.8p23F + 127;
  // ln 2 in two parts, the first short enough that n times it is exact.
  constexpr float kLn2High = 2839.0F / 4096;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  const Vector rounded = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRounder));
  const Vector n = hn::Sub(rounded, splat(kRounder));
  const Vector r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  // A minimax fit of (e^r - 1 - r) / r^2 on |r| <= ln 2 / 2.
  const Vector square = hn::Mul(r, r);
  const Vector low = hn::MulAdd(r, splat(0.1666652F), splat(0.49999994F));
  const Vector high = hn::MulAdd(square, splat(0.0013814467F),
                                 hn::MulAdd(r, splat(0.008368781F), splat(0.041668393F)));
  const Vector excess = hn::MulAdd(square, hn::MulAdd(square, high, low), r);
  const Vector power = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kWords, rounded)));
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87)), hn::MulAdd(excess, power, power));
}

/// A full vector of a row, at `column`.
struct Whole {
  std::int64_t column;

  [[nodiscard]] HWY_INLINE Vector load(const float* row) const {
    return hn::LoadU(kFloats, row + column);
  }
  HWY_INLINE void store(Vector values, float* row) const {
    hn::StoreU(values, kFloats, row + column);
  }
  [[nodiscard]] static HWY_INLINE Vector pad(Vector values, float /*padding*/) { return values; }
};

/// The last `count` values of a row. Loads give zero in the other lanes, and `pad` sets those.
struct Tail {
  std::int64_t column;
  std::size_t count;

  [[nodiscard]] HWY_INLINE Vector load(const float* row) const {
    return hn::LoadN(kFloats, row + column, count);
  }
  HWY_INLINE void store(Vector values, float* row) const {
    hn::StoreN(values, kFloats, row + column, count);
  }
  [[nodiscard]] HWY_INLINE Vector pad(Vector values, float padding) const {
    return hn::IfThenElse(hn::FirstN(kFloats, count), values, splat(padding));
  }
};

/// Calls `work` with a Whole or a Tail for each vector of a row, so that it is written only once.
template <class Work>
HWY_INLINE void for_each_vector(std::int64_t width, const Work& work) {
  std::int64_t column = 0;
  for (; column + kLanes <= width; column += kLanes) work(Whole{column});
  if (column < width) work(Tail{column, static_cast<std::size_t>(width - column)});
}

template <class Part>
HWY_INLINE void add_to(const Part& at, Vector values, float* row) {
  at.store(hn::Add(at.load(row), values), row);
}

/// The dropout mask of one row: RandomKey::draw, a vector at a time.
class RowDropout {
 public:
  HWY_INLINE RowDropout(const Dropout& dropout, std::int64_t row)
      : active_(dropout.active()),
        key_(active_ ? dropout.key(row) : RandomKey()),
        threshold_(dropout.threshold()),
        scale_(dropout.scale()) {}

  /// Per lane, 0 or 1 / (1 - rate).
  [[nodiscard]] HWY_INLINE Vector factors(std::int64_t column) const {
    if (!active_) return splat(1);
    const auto word = [](std::uint32_t value) HWY_ATTR { return hn::Set(kWords, value); };
    const auto first =
        static_cast<std::uint32_t>(column) * RandomKey::kCounterMultiplier + key_.low();
    auto x =
        hn::Add(hn::Mul(hn::Iota(kWords, 0), word(RandomKey::kCounterMultiplier)), word(first));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), word(RandomKey::kFirstMultiplier));
    x = hn::Mul(hn::Xor3(x, hn::ShiftRight<15>(x), word(key_.high())),
                word(RandomKey::kSecondMultiplier));
    x = hn::Xor(x, hn::ShiftRight<16>(x));
    return hn::IfThenZeroElse(hn::RebindMask(kFloats, hn::Lt(x, word(threshold_))), splat(scale_));
  }

 private:
  bool active_;
  RandomKey key_;
  std::uint32_t threshold_;
  float scale_;
};

}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
