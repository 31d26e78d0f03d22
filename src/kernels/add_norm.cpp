#include "nlptrain/kernels/add_norm.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/add_norm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

void forward(const Rows& rows, const AddNormForward& op) {
  const auto width = static_cast<float>(rows.width);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const RowDropout mask(op.dropout, row);
    const std::int64_t start = row * rows.width;
    float* sum = op.sum + start;

    Vector total = splat(0);
    for_each_vector(rows.width, [&](auto at) HWY_ATTR {
      Vector x = at.load(op.input + start);
      if (op.bias != nullptr) x = hn::Add(x, at.load(op.bias));
      x = hn::Mul(x, mask.factors(at.column));
      if (op.residual != nullptr) x = hn::Add(x, at.load(op.residual + start));
      at.store(x, sum);
      total = hn::Add(total, x);
    });
    const float mean = op.centres ? sum_of_lanes(total) / width : 0;

    // A second pass, because E[x^2] - E[x]^2 cancels badly when the mean is large.
    Vector squares = splat(0);
    for_each_vector(rows.width, [&](auto at) HWY_ATTR {
      const Vector centred = at.pad(hn::Sub(at.load(sum), splat(mean)), 0);
      squares = hn::MulAdd(centred, centred, squares);
    });
    const float inverse_deviation = 1 / std::sqrt(sum_of_lanes(squares) / width + op.epsilon);

    for_each_vector(rows.width, [&](auto at) HWY_ATTR {
      const Vector unit = hn::Mul(hn::Sub(at.load(sum), splat(mean)), splat(inverse_deviation));
      const Vector shift = op.shift != nullptr ? at.load(op.shift) : splat(0);
      at.store(hn::MulAdd(unit, at.load(op.gain), shift), op.normed + start);
    });
    op.statistics[2 * row] = mean;
    op.statistics[2 * row + 1] = inverse_deviation;
  }
}

// With u the normalised row and g = normed_grad * gain, the norm passes back
// (g - mean(g) - u * mean(g * u)) / deviation.
void backward(const Rows& rows, const AddNormBackward& op, float* parameter_grads) {
  float* gain_grad = parameter_grads;
  float* shift_grad = parameter_grads + rows.width;
  float* bias_grad = parameter_grads + 2 * rows.width;
  const auto width = static_cast<float>(rows.width);
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const RowDropout mask(op.dropout, row);
    const std::int64_t start = row * rows.width;
    const Vector mean = splat(op.statistics[2 * row]);
    const Vector inverse_deviation = splat(op.statistics[2 * row + 1]);
    const auto unit_at = [&](auto at) HWY_ATTR {
      return hn::Mul(hn::Sub(at.load(op.sum + start), mean), inverse_deviation);
    };

    Vector total = splat(0);
    Vector along_unit = splat(0);
    for_each_vector(rows.width, [&](auto at) HWY_ATTR {
      const Vector unit = unit_at(at);
      const Vector incoming = at.load(op.normed_grad + start);
      const Vector g = hn::Mul(incoming, at.load(op.gain));
      total = hn::Add(total, g);
      along_unit = hn::MulAdd(g, unit, along_unit);
      add_to(at, hn::Mul(incoming, unit), gain_grad);
      add_to(at, incoming, shift_grad);
    });
    const Vector mean_g = splat(op.centres ? sum_of_lanes(total) / width : 0);
    const Vector mean_g_unit = splat(sum_of_lanes(along_unit) / width);

    for_each_vector(rows.width, [&](auto at) HWY_ATTR {
      const Vector centred = hn::MulSub(at.load(op.normed_grad + start), at.load(op.gain), mean_g);
      Vector grad = hn::Mul(hn::NegMulAdd(unit_at(at), mean_g_unit, centred), inverse_deviation);
      if (op.sum_grad != nullptr) grad = hn::Add(grad, at.load(op.sum_grad + start));
      at.store(grad, op.residual_grad + start);
      grad = hn::Mul(grad, mask.factors(at.column));
      at.store(grad, op.input_grad + start);
      add_to(at, grad, bias_grad);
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

void add_norm_forward(const Rows& rows, const AddNormForward& op) {
  HWY_DYNAMIC_DISPATCH(forward)(rows, op);
}

void add_norm_backward(const Rows& rows, const AddNormBackward& op, float* parameter_grads) {
  HWY_DYNAMIC_DISPATCH(backward)(rows, op, parameter_grads);
}

}  // namespace nlptrain::kernels
#endif
