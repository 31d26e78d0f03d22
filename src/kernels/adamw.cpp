#include "nlptrain/kernels/adamw.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/adamw.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

void update(const AdamWStep& step, const AdamWArrays& arrays) {
  const auto constant = [](double value) HWY_ATTR { return splat(static_cast<float>(value)); };
  const auto number = static_cast<double>(step.number);
  const Vector clip = constant(step.gradient_scale);
  const Vector decay = constant(1 - step.learning_rate * step.weight_decay);
  const Vector first_weight = constant(1 - step.beta1);
  const Vector second_weight = constant(1 - step.beta2);
  const Vector beta2 = constant(step.beta2);
  const Vector step_size = constant(step.learning_rate / (1 - std::pow(step.beta1, number)));
  const Vector second_correction = constant(1 / std::sqrt(1 - std::pow(step.beta2, number)));
  const Vector epsilon = constant(step.epsilon);

  for_each_vector(arrays.size, [&](auto at) HWY_ATTR {
    const Vector grad = hn::Mul(at.load(arrays.gradients), clip);
    Vector first = at.load(arrays.first_moments);
    first = hn::MulAdd(hn::Sub(grad, first), first_weight, first);
    const Vector second = hn::MulAdd(hn::Mul(grad, second_weight), grad,
                                     hn::Mul(at.load(arrays.second_moments), beta2));
    const Vector direction =
        hn::Div(first, hn::MulAdd(hn::Sqrt(second), second_correction, epsilon));
    at.store(first, arrays.first_moments);
    at.store(second, arrays.second_moments);
    at.store(hn::NegMulAdd(step_size, direction, hn::Mul(at.load(arrays.values), decay)),
             arrays.values);
  });
}

double add_squares(std::span<const float> values) {
  Vector total = splat(0);
  for_each_vector(static_cast<std::int64_t>(values.size()), [&](auto at) HWY_ATTR {
    const Vector value = at.load(values.data());
    total = hn::MulAdd(value, value, total);
  });
  return sum_of_lanes(total);
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(update);
HWY_EXPORT(add_squares);

void adamw_update(const AdamWStep& step, const AdamWArrays& arrays) {
  HWY_DYNAMIC_DISPATCH(update)(step, arrays);
}

double sum_of_squares(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(add_squares)(values);
}

}  // namespace nlptrain::kernels
#endif
