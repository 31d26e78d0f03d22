#pragma once

#include <cmath>
#include <cstdint>

#include "nlptrain/kernels/verdict.h"

/// Adafactor (Shazeer and Stern 2018) with a given rate and no momentum, as `transformers`' Trainer
/// runs it. A matrix's second moment is kept as the means of its rows and of its columns. A vector
/// is a matrix of one row, for which that is exact.
///
/// Sums, moments and factors share one layout: for each tensor, its rows and then its columns.
/// Nothing is changed unless the verdict is to apply the step.
namespace nlptrain::kernels {

struct FactoredTensor {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t first_factor = 0;
  std::int32_t group = 0;
  bool decays = false;
};

/// Whole rows of a tensor, or a part of one row: the work of a block or a thread.
struct FactoredPiece {
  std::int64_t begin = 0;  ///< In the flat buffers.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t tensor = 0;
  std::int64_t row_factor = 0;     ///< That of its first row.
  std::int64_t column_factor = 0;  ///< That of its first column.
  std::int64_t first_sum = 0;      ///< Where it puts the sums of its rows, then of its columns.
};

/// One pass over this rank's pieces. An update is gradient * row factor * column factor.
struct AdafactorPass {
  enum class Kind : std::uint8_t {
    kSumGradients,  ///< Writes the squared gradients' sums by row and column to `sums`.
    kSumUpdates,    ///< Writes the sum of a piece's squared updates to `sums[piece]`.
    kApply,         ///< Reads that of a whole tensor from `sums[tensor]`.
  };

  Kind kind = Kind::kSumGradients;
  const Verdict* verdict = nullptr;
  const FactoredTensor* tensors = nullptr;
  const FactoredPiece* pieces = nullptr;
  float* values = nullptr;
  float* gradients = nullptr;
  float* factors = nullptr;
  float* sums = nullptr;
  GroupRates rates{};
  double weight_decay = 0;

  /// What weights are multiplied by.
  [[nodiscard]] NLPTRAIN_PORTABLE float decay(std::int64_t tensor) const {
    const FactoredTensor& shape = tensors[tensor];
    return static_cast<float>(shape.decays ? 1 - rates[shape.group] * weight_decay : 1);
  }
  /// The rate, lowered where the updates' root mean square is above 1.
  [[nodiscard]] NLPTRAIN_PORTABLE float step_size(std::int64_t tensor) const {
    const FactoredTensor& shape = tensors[tensor];
    const float mean_square = sums[tensor] / static_cast<float>(shape.rows * shape.columns);
    return static_cast<float>(rates[shape.group]) / (mean_square > 1 ? std::sqrt(mean_square) : 1);
  }
};

void adafactor_pass(const AdafactorPass& pass, std::int64_t piece);

/// Takes a step's sums into the moments, and replaces them by the factors.
struct AdafactorMoments {
  const Verdict* verdict = nullptr;
  const FactoredTensor* tensors = nullptr;
  float* moments = nullptr;
  float* factors = nullptr;
};

/// `team` is the threads that share the tensor, as in the GPU's kernels.
template <class Team>
NLPTRAIN_PORTABLE void update_moments(const AdafactorMoments& op, const Team& team,
                                      std::int64_t tensor) {
  constexpr float kEpsilon = 1e-30F;
  constexpr double kDecayExponent = -0.8;
  if (op.verdict->outcome != Outcome::kApplied) return;
  const FactoredTensor shape = op.tensors[tensor];
  const auto weight =
      static_cast<float>(std::pow(static_cast<double>(op.verdict->updates), kDecayExponent));
  float* moments = op.moments + shape.first_factor;
  float* factors = op.factors + shape.first_factor;

  float over_rows = 0;
  for (std::int64_t i = team.thread(); i < shape.rows + shape.columns; i += team.threads()) {
    const auto terms = static_cast<float>(i < shape.rows ? shape.columns : shape.rows);
    moments[i] = moments[i] * (1 - weight) + (factors[i] / terms + kEpsilon) * weight;
    if (i < shape.rows) over_rows += moments[i];
  }
  const float root_mean = std::sqrt(team.sum(over_rows) / static_cast<float>(shape.rows));
  for (std::int64_t i = team.thread(); i < shape.rows + shape.columns; i += team.threads())
    factors[i] = (i < shape.rows ? root_mean : 1) / std::sqrt(moments[i]);
}

}  // namespace nlptrain::kernels
