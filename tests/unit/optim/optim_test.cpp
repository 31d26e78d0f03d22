#include <gtest/gtest.h>

#include <cmath>

#include "nlptrain/kernels/adamw.h"
#include "nlptrain/kernels/instruction_set.h"
#include "nlptrain/kernels/verdict.h"
#include "nlptrain/optim/schedule.h"

namespace nlptrain::optim {
namespace {

TEST(Schedule, NoamPeaksAtTheEndOfWarmUp) {
  const Schedule noam{ScheduleShape::kNoam, 0.2, 10000};
  EXPECT_DOUBLE_EQ(noam.at(1, 5), 2e-7);
  EXPECT_DOUBLE_EQ(noam.at(10000, 5), 2e-3);
  EXPECT_DOUBLE_EQ(noam.at(40000, 5), 1e-3);
  EXPECT_DOUBLE_EQ((Schedule{ScheduleShape::kNoam, 1, 0}.at(4, 5)), 0.5);
}

TEST(Schedule, OtherShapesWarmUpFromZeroThenDecay) {
  for (const auto& [shape, at_a_third] : {std::pair(ScheduleShape::kLinear, 2.0),
                                          {ScheduleShape::kCosine, 2.25},
                                          {ScheduleShape::kConstant, 3.0}}) {
    const Schedule schedule{shape, 3, 10};
    EXPECT_DOUBLE_EQ(schedule.at(1, 40), 0);
    EXPECT_DOUBLE_EQ(schedule.at(6, 40), 1.5);
    EXPECT_DOUBLE_EQ(schedule.at(11, 40), 3);
    EXPECT_DOUBLE_EQ(schedule.at(21, 40), at_a_third);
  }
}

TEST(AdamWKernel, FollowsTheFormulaAndStaysInItsRange) {
  kernels::for_each_instruction_set([] {
    constexpr std::int64_t kSize = 37;
    std::vector<float> values(kSize + 1, 1);
    std::vector<float> first(kSize + 1);
    std::vector<float> second(kSize + 1);
    double value = 1;
    double mean = 0;
    double square = 0;
    for (int number = 1; number <= 5; ++number) {
      const std::vector<float> gradients(kSize + 1, static_cast<float>(number * number - 6));
      kernels::adamw_update({0.1, 0.2, 0.9, 0.99, 1e-3, 0.5, number},
                            {values.data(), gradients.data(), first.data(), second.data(), kSize});
      const double gradient = 0.5 * gradients[0];
      mean = 0.9 * mean + 0.1 * gradient;
      square = 0.99 * square + 0.01 * gradient * gradient;
      value =
          value * (1 - 0.1 * 0.2) - 0.1 * mean / (1 - std::pow(0.9, number)) /
                                        (std::sqrt(square / (1 - std::pow(0.99, number))) + 1e-3);
    }
    for (std::int64_t i = 0; i < kSize; ++i) EXPECT_NEAR(values[i], value, 1e-6);
    EXPECT_EQ(values[kSize], 1);
    EXPECT_DOUBLE_EQ(kernels::sum_of_squares(std::vector<float>(kSize, 2)), 4 * kSize);
  });
}

kernels::Verdict judged(kernels::Verdict verdict, const std::vector<kernels::RankTotals>& totals) {
  kernels::judge_step({.clip_norm = 1, .beta1 = 0.5, .beta2 = 0.9, .scales_loss = true},
                      totals.data(), static_cast<int>(totals.size()), verdict);
  return verdict;
}

TEST(Verdict, UndoesTheLossScaleBeforeItClips) {
  const kernels::Verdict verdict = judged({.loss_scale = 2, .updates = 1}, {{1, 36}, {0.5, 64}});
  EXPECT_EQ(verdict.outcome, kernels::Outcome::kApplied);
  EXPECT_EQ(verdict.loss, 1.5);
  EXPECT_EQ(verdict.gradient_norm, 5);
  EXPECT_NEAR(verdict.gradient_scale, 0.1, 1e-7);
  EXPECT_EQ(verdict.first_correction, 0.75);
}

TEST(Verdict, BlamesTheLossScaleOnlyWhileLoweringItCouldHelp) {
  const kernels::Verdict overflow =
      judged({.loss_scale = 2, .updates_at_this_scale = 7}, {{1, 1}, {1, INFINITY}});
  EXPECT_EQ(overflow.outcome, kernels::Outcome::kOverflow);
  EXPECT_EQ(overflow.loss_scale, 1);
  EXPECT_EQ(overflow.updates + overflow.updates_at_this_scale, 0);
  EXPECT_EQ(judged(overflow, {{1, INFINITY}}).outcome, kernels::Outcome::kNotFinite);
  const kernels::Verdict bad_loss = judged({.loss_scale = 8}, {{NAN, NAN}});
  EXPECT_EQ(bad_loss.outcome, kernels::Outcome::kNotFinite);
  EXPECT_EQ(bad_loss.loss_scale, 8);
}

}  // namespace
}  // namespace nlptrain::optim
