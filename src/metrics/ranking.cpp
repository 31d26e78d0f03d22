#include "nlptrain/metrics/ranking.h"

#include <algorithm>
#include <functional>

namespace nlptrain::metrics {

Ranking::Ranking(const std::vector<Item>& items) {
  places_.reserve(items.size());
  for (std::uint32_t item = 0; item < items.size(); ++item)
    places_.push_back({item, items[item].is_positive});
  const auto score_of = [&](const Place& place) { return items[place.item].score; };
  std::ranges::sort(places_, std::greater(), score_of);
  for (std::size_t i = 0; i < places_.size(); ++i)
    places_[i].ends_tie =
        i + 1 == places_.size() || score_of(places_[i]) != score_of(places_[i + 1]);
}

Ranking::Areas Ranking::areas(const std::vector<std::int64_t>& counts) const {
  struct Passed {
    double positives = 0;
    double negatives = 0;
  };
  Passed now;
  Passed before;
  Areas sums{.is_defined = true};
  for (const Place& place : places_) {
    (place.is_positive ? now.positives : now.negatives) += static_cast<double>(counts[place.item]);
    if (!place.ends_tie) continue;
    sums.roc_auc += (now.negatives - before.negatives) * (now.positives + before.positives) / 2;
    if (now.positives > before.positives)
      sums.average_precision +=
          (now.positives - before.positives) * now.positives / (now.positives + now.negatives);
    before = now;
  }
  if (now.positives == 0 || now.negatives == 0) return {};
  sums.roc_auc /= now.positives * now.negatives;
  sums.average_precision /= now.positives;
  return sums;
}

Ranking::Areas mean_areas(const std::vector<Ranking::Areas>& areas) {
  Ranking::Areas sums;
  double defined = 0;
  for (const Ranking::Areas& own : areas) {
    defined += own.is_defined ? 1 : 0;
    sums.roc_auc += own.roc_auc;
    sums.average_precision += own.average_precision;
  }
  return defined == 0
             ? sums
             : Ranking::Areas{true, sums.roc_auc / defined, sums.average_precision / defined};
}

}  // namespace nlptrain::metrics
