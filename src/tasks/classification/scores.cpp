#include "scores.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/metrics/confusion.h"
#include "nlptrain/metrics/correlation.h"

namespace nlptrain::tasks::classification {
namespace {

// The matrix is written at every validation, and grows with the square of this.
constexpr std::size_t kMostClassesInMatrix = 1000;

Json score_numbers(const std::vector<double>& references, const std::vector<double>& predictions) {
  const double pearson = metrics::pearson(references, predictions);
  const double spearman = metrics::spearman(references, predictions);
  return {
      {"pearson", pearson}, {"spearman", spearman}, {"combined_score", (pearson + spearman) / 2}};
}

metrics::Confusion confusion_of(const std::vector<double>& references,
                                const std::vector<double>& predictions, const Labels& labels) {
  metrics::Confusion confusion(labels.outputs());
  for (std::size_t i = 0; i < references.size(); ++i)
    confusion.add(static_cast<std::size_t>(references[i]),
                  static_cast<std::size_t>(predictions[i]));
  return confusion;
}

Json score_each_class(const metrics::Confusion& confusion, const Labels& labels) {
  Json classes = Json::array();
  for (std::size_t i = 0; i < labels.outputs(); ++i)
    classes.push_back(confusion.hits(i).row(labels.classes()[i].spelling));
  return classes;
}

}  // namespace

double predicted_target(const Logits& logits) {
  if (logits.size() == 1) return logits.front();
  return static_cast<double>(std::ranges::max_element(logits) - logits.begin());
}

std::vector<double> probabilities_of(const Logits& logits) {
  const double highest = std::ranges::max(logits);
  std::vector<double> probabilities;
  probabilities.reserve(logits.size());
  double sum = 0;
  for (const float logit : logits) sum += probabilities.emplace_back(std::exp(logit - highest));
  for (double& probability : probabilities) probability /= sum;
  return probabilities;
}

bool are_ranked(const Labels& labels, const GlueTask* glue) {
  constexpr std::size_t kMostRanked = 100;
  return glue == nullptr && !labels.is_number() && labels.outputs() <= kMostRanked;
}

std::vector<std::string> metric_names(const Labels& labels, const GlueTask* glue) {
  if (glue != nullptr) return glue->metrics;
  if (labels.is_number()) return {"combined_score", "pearson", "spearman"};
  if (labels.is_multi()) return {"f1", "micro_f1", "accuracy", "roc_auc", "average_precision"};
  std::vector<std::string> names{"accuracy", "f1", "matthews_correlation"};
  if (are_ranked(labels, glue)) names.insert(names.end(), {"roc_auc", "average_precision"});
  return names;
}

Json main_scores(const std::vector<double>& references, const std::vector<double>& predictions,
                 const Labels& labels, const GlueTask* glue) {
  if (labels.is_number()) return score_numbers(references, predictions);
  const metrics::Confusion confusion = confusion_of(references, predictions, labels);
  const double f1 = glue != nullptr ? confusion.hits(1).f1() : confusion.macro_f1();
  const Json all = {{"accuracy", confusion.accuracy()},
                    {"f1", f1},
                    {"matthews_correlation", confusion.matthews_correlation()},
                    {"combined_score", (confusion.accuracy() + f1) / 2}};
  Json scores = Json::object();
  for (const std::string& name : metric_names(labels, glue)) {
    if (all.contains(name)) scores[name] = all[name];
  }
  return scores;
}

Json score_targets(const std::vector<double>& references, const std::vector<double>& predictions,
                   const Labels& labels, const GlueTask* glue) {
  Json scores = main_scores(references, predictions, labels, glue);
  if (labels.is_number() || glue != nullptr) return scores;
  const metrics::Confusion confusion = confusion_of(references, predictions, labels);
  scores["classes"] = score_each_class(confusion, labels);
  if (labels.outputs() <= kMostClassesInMatrix) scores["confusion"] = confusion.matrix();
  return scores;
}

std::vector<double> values_at(const std::vector<double>& values,
                              const std::vector<std::int64_t>& positions) {
  std::vector<double> chosen;
  chosen.reserve(positions.size());
  for (const std::int64_t position : positions) chosen.push_back(values[position]);
  return chosen;
}

}  // namespace nlptrain::tasks::classification
