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

void attend(const CachedHead& head, Matrix output) {
  std::vector<float> scores;
  std::vector<const float*> values;
  scores.reserve(head.keys);
  values.reserve(head.keys);
  for (std::int64_t query = 0; query < head.queries; ++query) {
    scores.clear();
    values.clear();
    for (std::int64_t key = 0; key < head.keys; ++key) {
      if (head.mask.data != nullptr && head.mask.row(query)[key] < 0) continue;
      scores.push_back(dot(head.query.row(query), head.key.row(key), head.size) +
                       (head.bias != nullptr ? head.bias[key] : 0));
      values.push_back(head.value.row(key));
    }
    const float normaliser = 1 / exponentiate(scores, head.scale);
    float* mixed = output.row(query);
    std::fill_n(mixed, head.size, 0.0F);
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const Vector weight = splat(scores[i] * normaliser);
      const float* value = values[i];
      for_each_vector(head.size, [&](auto at) HWY_ATTR {
        at.store(hn::MulAdd(weight, at.load(value), at.load(mixed)), mixed);
      });
    }
  }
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
