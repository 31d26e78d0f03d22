#pragma once

#include <cstdint>
#include <vector>

namespace nlptrain::metrics {

/// How well scores put the examples of one class before the others, as scikit-learn measures it.
class Ranking {
 public:
  struct Item {
    double score = 0;
    bool is_positive = false;
  };

  /// Both are 0 unless there are examples on both sides.
  struct Areas {
    bool is_defined = false;
    double roc_auc = 0;
    double average_precision = 0;
  };

  explicit Ranking(const std::vector<Item>& items);

  /// Of a sample that has each item as many times as `counts` says. It sorts nothing again.
  [[nodiscard]] Areas areas(const std::vector<std::int64_t>& counts) const;

 private:
  struct Place {
    std::uint32_t item = 0;
    bool is_positive = false;
    bool ends_tie = false;
  };

  std::vector<Place> places_;  // The highest score first.
};

/// The mean of those that are defined.
Ranking::Areas mean_areas(const std::vector<Ranking::Areas>& areas);

}  // namespace nlptrain::metrics
