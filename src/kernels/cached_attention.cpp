#include "nlptrain/kernels/cached_attention.h"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cached_attention.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE float dot(const float* left, const float* right, std::int64_t size) {
  Vector total = splat(0);
  for_each_vector(
      size, [&](auto at) HWY_ATTR { total = hn::MulAdd(at.load(left), at.load(right), total); });
  return sum_of_lanes(total);
}

// Leaves the softmax's numerators, and returns its denominator.
float exponentiate(std::vector<float>& scores, float scale) {
  const Vector peak = splat(std::ranges::max(scores));
  Vector total = splat(0);
  for_each_vector(std::ssize(scores), [&](auto at) HWY_ATTR {
    const Vector weight =
        at.pad(exponential(hn::Mul(hn::Sub(at.load(scores.data()), peak), splat(scale))), 0);
    at.store(weight, scores.data());
    total = hn::Add(total, weight);
  });
  return sum_of_lanes(total);
}

// Columns [column, column + kVectors * kLanes) of the weighted sum, which stays in registers.
template <int kVectors>
HWY_INLINE void mix(const std::vector<float>& weights, const std::vector<const float*>& values,
                    float normaliser, std::int64_t column, float* mixed) {
  Vector sums[kVectors] = {};  // NOLINT(modernize-avoid-c-arrays): std::array drops attributes.
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Vector weight = splat(weights[i]);
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v)
      sums[v] = hn::MulAdd(weight, Whole{column + v * kLanes}.load(values[i]), sums[v]);
  }
  for (int v = 0; v < kVectors; ++v)
    Whole{column + v * kLanes}.store(hn::Mul(sums[v], splat(normaliser)), mixed);
}

// `kSize` is the head's size if that is known, or else 0.
template <std::int64_t kSize>
HWY_INLINE void attend_with(const CachedHead& head, Matrix output) {
  constexpr int kVectors = 4;
  const std::int64_t size = kSize > 0 ? kSize : head.size;
  thread_local std::vector<float> score_memory;
  thread_local std::vector<const float*> value_memory;
  std::vector<float>& scores = score_memory;
  std::vector<const float*>& values = value_memory;
  for (std::int64_t query = 0; query < head.queries; ++query) {
    scores.resize(head.keys);
    values.resize(head.keys);
    std::size_t seen = 0;
    for (std::int64_t key = 0; key < head.keys; ++key) {
      if (head.mask.data != nullptr && head.mask.row(query)[key] < 0) continue;
      scores[seen] = dot(head.query.row(query), head.key.row(key), size) +
                     (head.bias != nullptr ? head.bias[key] : 0);
      values[seen++] = head.value.row(key);
    }
    scores.resize(seen);
    const float normaliser = 1 / exponentiate(scores, head.scale);
    float* mixed = output.row(query);
    std::int64_t column = 0;
    for (; column + kVectors * kLanes <= size; column += kVectors * kLanes)
      mix<kVectors>(scores, values, normaliser, column, mixed);
    for_each_vector(size - column, [&](auto at) HWY_ATTR {
      Vector sum = splat(0);
      for (std::size_t i = 0; i < seen; ++i)
        sum = hn::MulAdd(splat(scores[i]), at.load(values[i] + column), sum);
      at.store(hn::Mul(sum, splat(normaliser)), mixed + column);
    });
  }
}

void attend(const CachedHead& head, Matrix output) {
  constexpr std::int64_t kUsualSize = 64;
  head.size == kUsualSize ? attend_with<kUsualSize>(head, output) : attend_with<0>(head, output);
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(attend);

void cached_attention(const CachedHead& head, Matrix output) {
  HWY_DYNAMIC_DISPATCH(attend)(head, output);
}

}  // namespace nlptrain::kernels
#endif
