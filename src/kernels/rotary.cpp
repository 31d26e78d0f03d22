#include "nlptrain/kernels/rotary.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rotary.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

void turn(const Rows& rows, const Rotate& op) {
  const std::int64_t half = op.size / 2;
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const float* input = op.input + row * rows.width;
    float* output = op.output + row * rows.width;
    for (std::int64_t head = 0; head < op.heads; ++head, input += op.size, output += op.size) {
      for_each_vector(half, [&](auto at) HWY_ATTR {
        const Vector cosine = at.load(op.cosines + row * half);
        const Vector sine = hn::Mul(at.load(op.sines + row * half), splat(op.direction));
        const Vector first = at.load(input);
        const Vector second = at.load(input + half);
        at.store(hn::NegMulAdd(second, sine, hn::Mul(first, cosine)), output);
        at.store(hn::MulAdd(first, sine, hn::Mul(second, cosine)), output + half);
      });
    }
    std::copy_n(input, rows.width - op.heads * op.size, output);
  }
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(turn);

void rotate(const Rows& rows, const Rotate& op) {
  HWY_DYNAMIC_DISPATCH(turn)(rows, op);
}

}  // namespace nlptrain::kernels
#endif
