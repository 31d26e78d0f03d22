#include "nlptrain/kernels/dropout.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dropout.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

void drop(const Rows& rows, const Dropout& dropout, const float* input, float* output) {
  for (std::int64_t row = rows.begin; row < rows.end; ++row) {
    const RowDropout mask(dropout, row);
    const std::int64_t start = row * rows.width;
    for_each_vector(rows.width, [&](auto at) HWY_ATTR {
      at.store(hn::Mul(at.load(input + start), mask.factors(at.column)), output + start);
    });
  }
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(drop);

void apply_dropout(const Rows& rows, const Dropout& dropout, const float* input, float* output) {
  HWY_DYNAMIC_DISPATCH(drop)(rows, dropout, input, output);
}

}  // namespace nlptrain::kernels
#endif
