#include "nlptrain/metrics/label_sets.h"

#include <algorithm>
#include <cmath>

namespace nlptrain::metrics {
namespace {

constexpr int kSteps = 100;

double hundredth(int step) {
  return step / static_cast<double>(kSteps);
}

double macro_f1_of(const std::vector<Hits>& labels) {
  double sum = 0;
  for (const Hits& label : labels) sum += label.f1();
  return sum / static_cast<double>(labels.size());
}

double micro_f1_of(const std::vector<Hits>& labels) {
  Hits all;
  for (const Hits& label : labels) all += label;
  return all.f1();
}

}  // namespace

void LabelSetScores::add(std::span<const std::int32_t> prediction,
                         std::span<const std::int32_t> reference) {
  ++texts_;
  right_texts_ += std::ranges::equal(prediction, reference) ? 1 : 0;
  for (const std::int32_t label : reference) ++hits_[label].references;
  for (const std::int32_t label : prediction)
    hits_[label] +=
        {.predictions = 1, .correct = std::ranges::binary_search(reference, label) ? 1 : 0};
}

Json LabelSetScores::scores() const {
  return {{"f1", macro_f1_of(hits_)},
          {"micro_f1", micro_f1_of(hits_)},
          {"accuracy", share(right_texts_, texts_)}};
}

ThresholdSearch::ThresholdSearch(std::size_t labels) : bins_(kSteps, std::vector<Hits>(labels)) {}

void ThresholdSearch::add(std::span<const double> probabilities,
                          std::span<const std::int32_t> reference) {
  for (const std::int32_t label : reference) ++bins_.back()[label].references;
  for (std::int32_t label = 0; label < std::ssize(probabilities); ++label) {
    const double probability = probabilities[label];
    if (!(probability >= hundredth(1))) continue;
    // The product may round to either side of a hundredth.
    int step = std::min(static_cast<int>(probability * kSteps) + 1, kSteps - 1);
    while (probability < hundredth(step)) --step;
    bins_[step][label] +=
        {.predictions = 1, .correct = std::ranges::binary_search(reference, label) ? 1 : 0};
  }
}

double ThresholdSearch::best(bool by_micro_f1) const {
  std::vector<Hits> above(bins_.front().size());
  std::pair<double, int> best_rank{-1, 0};
  int best_step = 0;
  for (int step = kSteps - 1; step > 0; --step) {
    for (std::size_t label = 0; label < above.size(); ++label) above[label] += bins_[step][label];
    const std::pair rank(by_micro_f1 ? micro_f1_of(above) : macro_f1_of(above),
                         -std::abs(step - kSteps / 2));
    if (rank <= best_rank) continue;
    best_rank = rank;
    best_step = step;
  }
  return hundredth(best_step);
}

}  // namespace nlptrain::metrics
