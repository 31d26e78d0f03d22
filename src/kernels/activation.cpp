#include "nlptrain/kernels/activation.h"

#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

// gelu(x) = x * cumulative(x), and its slope is cumulative(x) + x * density(x).
struct Normal {
  Vector cumulative;
  Vector density;
};

// Abramowitz and Stegun 26.2.17, whose error is below 7.5e-8. It gives the tail as a multiple of
// the density, so one exponential serves both.
HWY_INLINE Normal standard_normal(Vector x) {
  constexpr float kPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  const Vector density = hn::Mul(splat(kPeak), exponential(hn::Mul(hn::Mul(x, x), splat(-0.5F))));
  const Vector t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.2316419F), splat(1)));
  Vector series = hn::MulAdd(t, splat(1.330274429F), splat(-1.821255978F));
  series = hn::MulAdd(t, series, splat(1.781477937F));
  series = hn::MulAdd(t, series, splat(-0.356563782F));
  series = hn::MulAdd(t, series, splat(0.319381530F));
  const Vector tail = hn::Mul(hn::Mul(t, series), density);
  return {hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail)), density};
}

// (1 + tanh(u)) / 2 is the logistic function of 2u, with u = sqrt(2 / pi) (x + 0.044715 x^3).
HWY_INLINE Normal tanh_normal(Vector x) {
  constexpr float kLinear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  constexpr float kCubic = 0.044715F * kLinear;
  // Past this the result is 0 or 1 in floats, and the exponential would go on to overflow.
  const Vector bounded = hn::Clamp(x, splat(-9), splat(9));
  const Vector square = hn::Mul(bounded, bounded);
  const Vector odds_against =
      exponential(hn::Mul(bounded, hn::MulAdd(square, splat(-kCubic), splat(-kLinear))));
  const Vector cumulative = hn::Div(splat(1), hn::Add(splat(1), odds_against));
  const Vector slope = hn::MulAdd(square, splat(3 * kCubic), splat(kLinear));
  return {cumulative, hn::Mul(hn::Mul(odds_against, cumulative), hn::Mul(cumulative, slope))};
}

HWY_INLINE Normal logistic(Vector x) {
  const Vector odds_against = exponential(hn::Neg(hn::Clamp(x, splat(-60), splat(60))));
  const Vector cumulative = hn::Div(splat(1), hn::Add(splat(1), odds_against));
  return {cumulative, hn::Mul(hn::Mul(odds_against, cumulative), cumulative)};
}

// ReLU is the limit of an ever narrower distribution.
HWY_INLINE Normal unit_step(Vector x) {
  return {hn::IfThenElseZero(hn::Gt(x, splat(0)), splat(1)), splat(0)};
}

// Calls `work(at, x, normal)` for each vector of `width` columns of input + bias.
template <class Work>
HWY_INLINE void for_each_normal(const Activate& op, const float* input, std::int64_t width,
                                const Work& work) {
  const auto run = [&, bias = op.bias](auto normal_of) HWY_ATTR {
    for_each_vector(width, [&](auto at) HWY_ATTR {
      const Vector x = bias != nullptr ? hn::Add(at.load(input), at.load(bias)) : at.load(input);
      work(at, x, normal_of(x));
    });
  };
  const Activation form = ungated(op.form);
  if (form == Activation::kGelu) {
    run([](Vector x) HWY_ATTR { return standard_normal(x); });
  } else if (form == Activation::kRelu) {
    run([](Vector x) HWY_ATTR { return unit_step(x); });
  } else if (form == Activation::kSilu) {
    run([](Vector x) HWY_ATTR { return logistic(x); });
  } else {
    run([](Vector x) HWY_ATTR { return tanh_normal(x); });
  }
}

HWY_FLATTEN void forward(const Rows& rows, const Activate& op, float* output) {
  const bool is_gated = inputs_per_output(op.form) == 2;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const RowDropout mask(op.dropout, row);
    const std::int64_t start = row * rows.width;
    const float* input = op.input + start * inputs_per_output(op.form);
    for_each_normal(op, input, rows.width, [&](auto at, Vector x, const Normal& normal) HWY_ATTR {
      const Vector kept = hn::Mul(hn::Mul(x, mask.factors(at.column)), normal.cumulative);
      at.store(is_gated ? hn::Mul(kept, at.load(input + rows.width)) : kept, output + start);
    });
  }
}

HWY_FLATTEN void backward(const Rows& rows, const Activate& op, const float* output_grad,
                          float* input_grad, float* bias_grad) {
  const bool is_gated = inputs_per_output(op.form) == 2;
  const bool has_bias = op.bias != nullptr;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const RowDropout mask(op.dropout, row);
    const std::int64_t start = row * rows.width;
    const float* input = op.input + start * inputs_per_output(op.form);
    float* result = input_grad + start * inputs_per_output(op.form);
    for_each_normal(op, input, rows.width, [&](auto at, Vector x, const Normal& normal) HWY_ATTR {
      Vector grad = hn::Mul(at.load(output_grad + start), mask.factors(at.column));
      if (is_gated) {
        at.store(hn::Mul(grad, hn::Mul(x, normal.cumulative)), result + rows.width);
        grad = hn::Mul(grad, at.load(input + rows.width));
      }
      grad = hn::Mul(grad, hn::MulAdd(x, normal.density, normal.cumulative));
      at.store(grad, result);
      if (has_bias) add_to(at, grad, bias_grad);
    });
  }
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void activate_forward(const Rows& rows, const Activate& op, float* output) {
  HWY_DYNAMIC_DISPATCH(forward)(rows, op, output);
}

void activate_backward(const Rows& rows, const Activate& op, const float* output_grad,
                       float* input_grad, float* bias_grad) {
  HWY_DYNAMIC_DISPATCH(backward)(rows, op, output_grad, input_grad, bias_grad);
}

}  // namespace nlptrain::kernels
#endif
