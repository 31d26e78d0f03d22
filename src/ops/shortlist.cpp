#include "nlptrain/ops/shortlist.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "few_rows.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/ops.h"

namespace nlptrain::ops {
namespace {

struct Offer {
  float logit = kImpossible;
  std::int64_t token = 0;
};

// `best` stays sorted, with the earlier of equals first.
void displace_worst(std::span<Offer> best, const Offer& offer) {
  const auto place = std::ranges::upper_bound(best, offer.logit, std::greater(), &Offer::logit);
  if (place == best.end()) return;
  std::shift_right(place, best.end(), 1);
  *place = offer;
}

}  // namespace

at::Tensor Logits::all() const {
  return logits(states, weight, bias);
}

Shortlist shortlist(const Logits& logits, std::int64_t count, const Admission& admits) {
  const std::int64_t rows = logits.states.size(0);
  const std::int64_t outputs = logits.weight.size(0);
  const at::Tensor weight = logits.weight.to(at::kFloat).contiguous();
  const at::Tensor bias = logits.bias.defined() ? logits.bias.to(at::kFloat) : logits.bias;
  const PackedRows packed(logits.states, outputs);
  const std::int64_t stride = kernels::FewRows{rows, 1}.packed_size();
  const std::int64_t tiles = divide_rounding_up(outputs, kernels::kOutputsAtOnce);
  const at::Tensor parts = logits.states.new_empty({2, tiles, stride});
  const kernels::Matrix peaks{parts.data_ptr<float>(), stride};
  const kernels::Matrix masses = peaks.from(tiles);
  std::vector<Offer> offers(packed.stretches() * rows * count);
  const auto best_in = [&](std::int64_t stretch, std::int64_t row) {
    return std::span(offers).subspan((stretch * rows + row) * count, count);
  };

  parallel_each(std::ssize(packed.pieces()), [&](std::int64_t i) {
    const PackedRows::Piece& piece = packed.pieces()[i];
    const std::int64_t tile = piece.begin / kernels::kOutputsAtOnce;
    kernels::scan_logits(
        piece.rows,
        {.weight =
             kernels::ConstMatrix{weight.const_data_ptr<float>(), weight.size(1)}.from(piece.begin),
         .bias = bias.defined() ? bias.const_data_ptr<float>() + piece.begin : nullptr,
         .outputs = piece.end - piece.begin,
         .peaks = peaks.from(tile, piece.first_row),
         .masses = masses.from(tile, piece.first_row),
         .offer = [&](std::int64_t row, std::int64_t output, float logit) {
           const std::span<Offer> best = best_in(piece.stretch, piece.first_row + row);
           if (admits(piece.first_row + row, piece.begin + output))
             displace_worst(best, {logit, piece.begin + output});
           return best.back().logit;
         }});
  });
  kernels::join_softmax_parts(peaks, masses, tiles, rows);

  const Shortlist chosen{logits.states.new_empty({rows, count}),
                         logits.states.new_empty({rows, count}, at::kLong)};
  auto* values = chosen.log_probabilities.data_ptr<float>();
  auto* tokens = chosen.tokens.data_ptr<std::int64_t>();
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t stretch = 1; stretch < packed.stretches(); ++stretch) {
      for (const Offer& offer : best_in(stretch, row)) displace_worst(best_in(0, row), offer);
    }
    for (const Offer& offer : best_in(0, row)) {
      *values++ = offer.logit - peaks.data[row] - std::log(masses.data[row]);
      *tokens++ = offer.token;
    }
  }
  return chosen;
}

}  // namespace nlptrain::ops
