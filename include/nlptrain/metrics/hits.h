#pragma once

#include <cstdint>

#include "nlptrain/core/json.h"

namespace nlptrain::metrics {

/// 0 of nothing, as in scikit-learn with `zero_division=0`.
inline double share(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// How many things of a kind there are, how many were predicted, and how many of those rightly.
struct Hits {
  std::int64_t references = 0;
  std::int64_t predictions = 0;
  std::int64_t correct = 0;

  Hits& operator+=(const Hits& other) {
    references += other.references;
    predictions += other.predictions;
    correct += other.correct;
    return *this;
  }

  [[nodiscard]] double precision() const { return share(correct, predictions); }
  [[nodiscard]] double recall() const { return share(correct, references); }
  [[nodiscard]] double f1() const { return share(2 * correct, references + predictions); }

  /// An entry of the `classes` in a split's scores.
  [[nodiscard]] Json row(const Json& label) const {
    return {{"label", label},
            {"precision", precision()},
            {"recall", recall()},
            {"f1", f1()},
            {"support", references}};
  }
};

}  // namespace nlptrain::metrics
