#include "nlptrain/kernels/adafactor.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/adafactor.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nlptrain::kernels::HWY_NAMESPACE {
namespace {

void sum_gradients(const AdafactorPass& pass, const FactoredPiece& piece) {
  const Vector scale = splat(static_cast<float>(pass.verdict->gradient_scale));
  float* row_sums = pass.sums + piece.first_sum;
  float* column_sums = row_sums + piece.rows;
  std::fill_n(column_sums, piece.columns, 0.0F);
  for (std::int64_t row = 0; row < piece.rows; ++row) {
    const float* gradients = pass.gradients + piece.begin + row * piece.columns;
    Vector total = splat(0);
    for_each_vector(piece.columns, [&](auto at) HWY_ATTR {
      const Vector gradient = hn::Mul(at.load(gradients), scale);
      const Vector square = hn::Mul(gradient, gradient);
      total = hn::Add(total, square);
      add_to(at, square, column_sums);
    });
    row_sums[row] = sum_of_lanes(total);
  }
}

// Calls `work(at, start, update)` for each vector; its row starts at `start` in the flat buffers.
template <class Work>
HWY_INLINE void for_each_update(const AdafactorPass& pass, const FactoredPiece& piece,
                                const Work& work) {
  const auto scale = static_cast<float>(pass.verdict->gradient_scale);
  const float* column_factors = pass.factors + piece.column_factor;
  for (std::int64_t row = 0; row < piece.rows; ++row) {
    const std::int64_t start = piece.begin + row * piece.columns;
    const float* gradients = pass.gradients + start;
    const Vector row_factor = splat(scale * pass.factors[piece.row_factor + row]);
    for_each_vector(piece.columns, [&](auto at) HWY_ATTR {
      work(at, start, hn::Mul(hn::Mul(at.load(gradients), row_factor), at.load(column_factors)));
    });
  }
}

float sum_updates(const AdafactorPass& pass, const FactoredPiece& piece) {
  Vector total = splat(0);
  for_each_update(pass, piece, [&](auto /*at*/, std::int64_t /*start*/, Vector update) HWY_ATTR {
    total = hn::MulAdd(update, update, total);
  });
  return sum_of_lanes(total);
}

void apply(const AdafactorPass& pass, const FactoredPiece& piece) {
  const Vector decay = splat(pass.decay(piece.tensor));
  const Vector step_size = splat(pass.step_size(piece.tensor));
  float* values = pass.values;
  for_each_update(pass, piece, [&](auto at, std::int64_t start, Vector update) HWY_ATTR {
    at.store(hn::NegMulAdd(step_size, update, hn::Mul(at.load(values + start), decay)),
             values + start);
  });
}

void run(const AdafactorPass& pass, std::int64_t index) {
  using enum AdafactorPass::Kind;
  if (pass.verdict->outcome != Outcome::kApplied) return;
  const FactoredPiece& piece = pass.pieces[index];
  if (pass.kind == kSumGradients) sum_gradients(pass, piece);
  if (pass.kind == kSumUpdates) pass.sums[index] = sum_updates(pass, piece);
  if (pass.kind == kApply) apply(pass, piece);
}

}  // namespace
}  // namespace nlptrain::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nlptrain::kernels {

HWY_EXPORT(run);

void adafactor_pass(const AdafactorPass& pass, std::int64_t piece) {
  HWY_DYNAMIC_DISPATCH(run)(pass, piece);
}

}  // namespace nlptrain::kernels
#endif
