#include "nlptrain/kernels/cross_entropy.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cross_entropy.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

float loss_and_gradient(const CrossEntropy& op, std::span<float> logits, std::int64_t label) {
  float* row = logits.data();
  const auto classes = static_cast<std::int64_t>(logits.size());
  const float label_logit = row[label] + op.bias[label];

  Vector largest = splat(kLowest);
  Vector total = splat(0);
  for_each_vector(classes, [&](auto at) HWY_ATTR {
    const Vector logit = hn::Add(at.load(row), at.load(op.bias));
    at.store(logit, row);
    largest = hn::Max(largest, at.pad(logit, kLowest));
    total = hn::Add(total, logit);
  });
  const float peak = hn::ReduceMax(kFloats, largest);
  const float mean_logit = sum_of_lanes(total) / static_cast<float>(classes);

  Vector weights = splat(0);
  for_each_vector(classes, [&](auto at) HWY_ATTR {
    const Vector weight = at.pad(exponential(hn::Sub(at.load(row), splat(peak))), 0);
    at.store(weight, row);
    weights = hn::Add(weights, weight);
  });
  const float denominator = sum_of_lanes(weights);

  // The gradient is the softmax minus the target distribution.
  const Vector to_probability = splat(op.gradient_scale / denominator);
  const Vector even_share = splat(op.gradient_scale * op.smoothing / static_cast<float>(classes));
  for_each_vector(classes, [&](auto at) HWY_ATTR {
    at.store(hn::MulSub(at.load(row), to_probability, even_share), row);
  });
  row[label] -= op.gradient_scale * (1 - op.smoothing);

  return std::log(denominator) + (1 - op.smoothing) * (peak - label_logit) +
         op.smoothing * (peak - mean_logit);
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(loss_and_gradient);

float cross_entropy_in_place(const CrossEntropy& op, std::span<float> logits, std::int64_t label) {
  return HWY_DYNAMIC_DISPATCH(loss_and_gradient)(op, logits, label);
}

}  // namespace nlptrain::kernels
#endif
