#pragma once

#include <span>
#include <vector>

#include "nlptrain/metrics/hits.h"

namespace nlptrain::metrics {

/// The scores of several labels a text, as scikit-learn gives them with `zero_division=0`.
class LabelSetScores {
 public:
  explicit LabelSetScores(std::size_t labels) : hits_(labels) {}

  /// Both are the positions of labels, ascending.
  void add(std::span<const std::int32_t> prediction, std::span<const std::int32_t> reference);

  [[nodiscard]] const std::vector<Hits>& hits() const { return hits_; }
  /// `f1`, the mean over all the labels; `micro_f1`; and `accuracy`, the share of whole sets.
  [[nodiscard]] Json scores() const;

 private:
  std::vector<Hits> hits_;
  std::int64_t texts_ = 0;
  std::int64_t right_texts_ = 0;
};

/// Finds the hundredth that, as the least probability for a label to be given, has the best F1.
class ThresholdSearch {
 public:
  explicit ThresholdSearch(std::size_t labels);

  void add(std::span<const double> probabilities, std::span<const std::int32_t> reference);
  /// Of equals, the nearest to a half.
  [[nodiscard]] double best(bool by_micro_f1) const;

 private:
  std::vector<std::vector<Hits>> bins_;  // By the highest hundredth that they reach, and by label.
};

}  // namespace nlptrain::metrics
