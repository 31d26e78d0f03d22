#include "ranked_classes.h"

#include <algorithm>
#include <cmath>

namespace nlptrain::tasks::classification {
namespace {

Json named_areas(const metrics::Ranking::Areas& areas) {
  return {{"roc_auc", areas.roc_auc}, {"average_precision", areas.average_precision}};
}

}  // namespace

void RankedClasses::add(Logits logits, std::vector<std::int32_t> classes) {
  // Those of a model that has diverged cannot be sorted.
  std::ranges::replace_if(logits, [](float logit) { return !std::isfinite(logit); }, 0);
  const double log_total =
      labels_.is_multi()
          ? 0
          : std::ranges::max(logits) - std::log(std::ranges::max(probabilities_of(logits)));
  examples_.push_back({std::move(logits), log_total, std::move(classes)});
}

metrics::Ranking RankedClasses::ranking_of(std::size_t label) const {
  std::vector<metrics::Ranking::Item> items;
  items.reserve(examples_.size());
  for (const auto& [logits, log_total, classes] : examples_)
    items.push_back({logits[label] - log_total,
                     std::ranges::binary_search(classes, static_cast<std::int32_t>(label))});
  return metrics::Ranking(items);
}

void RankedClasses::add_scores(Json& scores) const {
  const std::vector<std::int64_t> once(examples_.size(), 1);
  std::vector<metrics::Ranking::Areas> averaged;
  for (std::size_t label = 0; label < labels_.outputs(); ++label) {
    const metrics::Ranking::Areas own = ranking_of(label).areas(once);
    if (label >= first_averaged()) averaged.push_back(own);
    if (scores.contains("classes")) scores["classes"][label].update(named_areas(own));
  }
  scores.update(named_areas(metrics::mean_areas(averaged)));
}

metrics::Rescorer RankedClasses::beside(metrics::Rescorer others) const {
  constexpr std::size_t kMostResampledClasses = 50;
  if (labels_.outputs() > kMostResampledClasses) return others;
  std::vector<metrics::Ranking> rankings;
  for (std::size_t label = first_averaged(); label < labels_.outputs(); ++label)
    rankings.push_back(ranking_of(label));
  return [others = std::move(others), rankings = std::move(rankings),
          size = examples_.size()](const std::vector<std::int64_t>& positions) {
    std::vector<std::int64_t> counts(size);
    for (const std::int64_t position : positions) ++counts[position];
    std::vector<metrics::Ranking::Areas> areas;
    areas.reserve(rankings.size());
    for (const metrics::Ranking& ranking : rankings) areas.push_back(ranking.areas(counts));
    Json scores = others(positions);
    scores.update(named_areas(metrics::mean_areas(areas)));
    return scores;
  };
}

}  // namespace nlptrain::tasks::classification
