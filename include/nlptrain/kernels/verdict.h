#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "nlptrain/kernels/portable.h"

/// Whether and how a step's gradients are applied. It is worked out where the gradients are, so the
/// host need not wait for a GPU, and from the same numbers on all ranks, so they agree.
namespace nlptrain::kernels {

enum class Outcome : std::uint8_t {
  kApplied,
  kOverflow,   ///< The loss scale was too high, and has been lowered.
  kNotFinite,  ///< No loss scale would have helped.
};

/// What one step hands to the next, and then what it found.
struct Verdict {
  float loss_scale = 1;  ///< First, so that a tensor can view it.
  std::int64_t updates_at_this_scale = 0;
  std::int64_t updates = 0;

  Outcome outcome = Outcome::kApplied;
  double loss = 0;
  double gradient_norm = 0;
  double gradient_scale = 1;     ///< Clips, and undoes the loss scale.
  double first_correction = 1;   ///< Adam's 1 - beta1 ^ updates.
  double second_correction = 1;  ///< Likewise.
};

struct VerdictRules {
  double clip_norm = 0;  ///< 0 for none.
  double beta1 = 0;
  double beta2 = 0;
  bool scales_loss = false;
};

/// A learning rate for each parameter group.
using GroupRates = std::array<double, 4>;

/// One rank's share of a step.
struct RankTotals {
  double loss = 0;
  double gradient_squares = 0;  ///< Of its shards of the summed, scaled gradients.
};

/// These, and the factor of 2, are as in `torch.amp.GradScaler`.
constexpr float kFirstLossScale = 65536;
constexpr std::int64_t kUpdatesBeforeRaisingScale = 2000;

NLPTRAIN_PORTABLE void judge_step(const VerdictRules& rules, const RankTotals* totals, int ranks,
                                  Verdict& verdict) {
  constexpr double kClipEpsilon = 1e-6;  // As in torch.nn.utils.clip_grad_norm_.
  constexpr float kHighestLossScale = 0x1p40F;
  double squares = 0;
  verdict.loss = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    verdict.loss += totals[rank].loss;
    squares += totals[rank].gradient_squares;
  }
  verdict.gradient_norm = std::sqrt(squares) / verdict.loss_scale;

  if (!std::isfinite(verdict.loss) || !std::isfinite(verdict.gradient_norm)) {
    const bool scale_is_to_blame = std::isfinite(verdict.loss) && verdict.loss_scale > 1;
    verdict.outcome = scale_is_to_blame ? Outcome::kOverflow : Outcome::kNotFinite;
    if (scale_is_to_blame) verdict.loss_scale /= 2;
    verdict.updates_at_this_scale = 0;
    return;
  }

  verdict.outcome = Outcome::kApplied;
  const double clip = rules.clip_norm / (verdict.gradient_norm + kClipEpsilon);
  verdict.gradient_scale = (rules.clip_norm > 0 && clip < 1 ? clip : 1) / verdict.loss_scale;
  const auto number = static_cast<double>(++verdict.updates);
  verdict.first_correction = 1 - std::pow(rules.beta1, number);
  verdict.second_correction = 1 - std::pow(rules.beta2, number);
  if (rules.scales_loss && ++verdict.updates_at_this_scale >= kUpdatesBeforeRaisingScale) {
    if (verdict.loss_scale < kHighestLossScale) verdict.loss_scale *= 2;
    verdict.updates_at_this_scale = 0;
  }
}

}  // namespace nlptrain::kernels
