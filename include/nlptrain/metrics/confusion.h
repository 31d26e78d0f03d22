#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>
#include "nlptrain/metrics/hits.h"

namespace nlptrain::metrics {

/// Counts of predicted against reference classes, and the scores that follow from them. They equal
/// scikit-learn's with `zero_division=0`: a score that is undefined is 0.
class Confusion {
 public:
  explicit Confusion(std::size_t classes) : totals_(classes) {}

  void add(std::size_t reference, std::size_t prediction);

  [[nodiscard]] double accuracy() const;
  /// The mean F1 of the classes that occur, as a reference or as a prediction.
  [[nodiscard]] double macro_f1() const;
  [[nodiscard]] double matthews_correlation() const;

  [[nodiscard]] const Hits& hits(std::size_t label) const { return totals_.at(label); }

  /// Indexed by reference, then by prediction.
  [[nodiscard]] std::vector<std::vector<std::int64_t>> matrix() const;

 private:
  std::vector<Hits> totals_;
  // Only the cells that are not zero, since there may be tens of thousands of classes.
  std::map<std::pair<std::size_t, std::size_t>, std::int64_t> cells_;
  std::int64_t examples_ = 0;
  std::int64_t correct_ = 0;
};

}  // namespace nlptrain::metrics
