#pragma once

#include "kernels/gpu/lanes.h"

namespace nlptrain::kernels::gpu {

/// A block's piece of a tensor. Its threads each go down a few columns.
class PieceRows {
 public:
  static constexpr int kLanes = AdafactorPass::kLanes;

  NLPTRAIN_PORTABLE PieceRows(const AdafactorPass& op, std::int64_t block)
      : op_(op),
        piece_(op.pieces[block]),
        scale_(static_cast<float>(op.verdict->gradient_scale)),
        columns_(piece_.columns, piece_.columns, row_of(op.gradients, 0), row_of(op.values, 0)) {}

  template <class Team>
  NLPTRAIN_PORTABLE void sum_gradients(const Team& team) const {
    float* row_sums = op_.sums + piece_.first_sum;
    for (std::int64_t first = 0; first < piece_.rows; first += kRowsAtOnce) {
      Floats<kRowsAtOnce> by_row;
      for_each_place(team, columns_, [&](const auto& at) { add_squares(at, first, by_row); });
      by_row = team.sum(by_row);
      NLPTRAIN_UNROLL
      for (int r = 0; r < kRowsAtOnce; ++r) {
        if (team.thread() == 0 && first + r < piece_.rows) row_sums[first + r] = by_row[r];
      }
    }
  }

  template <class Team>
  [[nodiscard]] NLPTRAIN_PORTABLE float sum_updates(const Team& team) const {
    float total = 0;
    for_each_update(team, [&](const auto& /*at*/, std::int64_t /*row*/, const auto& updates) {
      for (const float update : updates.values) total += update * update;
    });
    return team.sum(total);
  }

  template <class Team>
  NLPTRAIN_PORTABLE void apply(const Team& team) const {
    const float decay = op_.decay(piece_.tensor);
    const float step_size = op_.step_size(piece_.tensor);
    for_each_update(team, [&](const auto& at, std::int64_t row, const auto& updates) {
      auto [values] = at.load(row_of(op_.values, row));
      for (int lane = 0; lane < kLanes; ++lane)
        values[lane] = values[lane] * decay - step_size * updates[lane];
      at.store(values, row_of(op_.values, row));
    });
  }

 private:
  static constexpr int kRowsAtOnce = 8;

  // Of the rows from `first` on: to `by_row`, and to the columns' sums.
  template <class Place>
  NLPTRAIN_PORTABLE void add_squares(const Place& at, std::int64_t first,
                                     Floats<kRowsAtOnce>& by_row) const {
    Floats<kLanes> by_column;
    NLPTRAIN_UNROLL
    for (int r = 0; r < kRowsAtOnce; ++r) {
      const auto [gradients] =
          at.load(first + r < piece_.rows ? row_of(op_.gradients, first + r) : Array());
      for (int lane = 0; lane < kLanes; ++lane) {
        const float square = gradients[lane] * scale_ * (gradients[lane] * scale_);
        by_row[r] += square;
        by_column[lane] += square;
      }
    }
    float* sums = op_.sums + piece_.first_sum + piece_.rows + at.column;
    for (int lane = 0; lane < kLanes; ++lane) {
      if (at.has(lane)) sums[lane] = by_column[lane] + (first > 0 ? sums[lane] : 0);
    }
  }

  [[nodiscard]] NLPTRAIN_PORTABLE Array row_of(float* flat, std::int64_t row) const {
    return {flat + piece_.begin + row * piece_.columns};
  }

  template <class Team, class Work>
  NLPTRAIN_PORTABLE void for_each_update(const Team& team, const Work& work) const {
    for_each_place(team, columns_, [&](const auto& at) {
      Floats<kLanes> column_factors;
      for (int lane = 0; lane < kLanes; ++lane) {
        if (at.has(lane))
          column_factors[lane] = op_.factors[piece_.column_factor + at.column + lane];
      }
      for (std::int64_t row = 0; row < piece_.rows; ++row) {
        const float row_factor = scale_ * op_.factors[piece_.row_factor + row];
        auto [updates] = at.load(row_of(op_.gradients, row));
        for (int lane = 0; lane < kLanes; ++lane)
          updates[lane] = updates[lane] * row_factor * column_factors[lane];
        work(at, row, updates);
      }
    });
  }

  const AdafactorPass& op_;
  FactoredPiece piece_;
  float scale_;
  Columns<kLanes> columns_;
};

template <class Team>
NLPTRAIN_PORTABLE void run(const AdafactorPass& op, const Team& team, std::int64_t block) {
  using enum AdafactorPass::Kind;
  if (op.verdict->outcome != Outcome::kApplied) return;
  const PieceRows piece(op, block);
  if (op.kind == kSumGradients) piece.sum_gradients(team);
  if (op.kind == kApply) piece.apply(team);
  if (op.kind != kSumUpdates) return;
  const float total = piece.sum_updates(team);
  if (team.thread() == 0) op.sums[block] = total;
}

template <class Team>
NLPTRAIN_PORTABLE void run(const AdafactorMoments& op, const Team& team, std::int64_t block) {
  update_moments(op, team, block);
}

}  // namespace nlptrain::kernels::gpu
