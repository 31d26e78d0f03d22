#pragma once

#include "nlptrain/metrics/bootstrap.h"
#include "nlptrain/metrics/ranking.h"
#include "scores.h"

namespace nlptrain::tasks::classification {

/// `roc_auc` and `average_precision`: the means over the classes, each against the rest. Of two
/// classes that exclude each other they are the second's, as in scikit-learn.
class RankedClasses {
 public:
  explicit RankedClasses(const Labels& labels) : labels_(labels) {}

  /// `classes` are those that the example has, ascending.
  void add(Logits logits, std::vector<std::int32_t> classes);

  /// Adds them to `scores`, and each class's own to any `classes` there.
  void add_scores(Json& scores) const;

  /// One that gives them too, unless there are so many classes that it would be slow.
  [[nodiscard]] metrics::Rescorer beside(metrics::Rescorer others) const;

 private:
  struct Example {
    Logits logits;
    double log_total = 0;  // Of the softmax; 0 where each class has its own sigmoid.
    std::vector<std::int32_t> classes;
  };

  [[nodiscard]] std::size_t first_averaged() const {
    return !labels_.is_multi() && labels_.outputs() == 2 ? 1 : 0;
  }
  [[nodiscard]] metrics::Ranking ranking_of(std::size_t label) const;

  const Labels& labels_;
  std::vector<Example> examples_;
};

}  // namespace nlptrain::tasks::classification
