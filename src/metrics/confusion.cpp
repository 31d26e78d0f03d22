#include "nlptrain/metrics/confusion.h"

#include <algorithm>
#include <cmath>

#include "nlptrain/core/error.h"

namespace nlptrain::metrics {
namespace {

// In floating point, because the product of two counts can overflow.
double product(std::int64_t a, std::int64_t b) {
  return static_cast<double>(a) * static_cast<double>(b);
}

}  // namespace

void Confusion::add(std::size_t reference, std::size_t prediction) {
  if (const std::size_t label = std::max(reference, prediction); label >= totals_.size())
    throw Error("there is no class {} among {}", label, totals_.size());
  ++examples_;
  ++cells_[{reference, prediction}];
  ++totals_[reference].references;
  ++totals_[prediction].predictions;
  if (reference != prediction) return;
  ++correct_;
  ++totals_[reference].correct;
}

double Confusion::accuracy() const {
  return share(correct_, examples_);
}

double Confusion::macro_f1() const {
  double sum = 0;
  double occurring = 0;
  for (const auto& own : totals_) {
    sum += own.f1();
    if (own.references + own.predictions > 0) ++occurring;
  }
  return occurring == 0 ? 0 : sum / occurring;
}

// Gorodkin's form for any number of classes: the correlation of the one-hot vectors.
double Confusion::matthews_correlation() const {
  double covariance = 0;
  double reference_variance = 0;
  double prediction_variance = 0;
  for (const auto& [references, predictions, correct] : totals_) {
    covariance += product(correct, examples_) - product(references, predictions);
    reference_variance += product(references, examples_ - references);
    prediction_variance += product(predictions, examples_ - predictions);
  }
  const double scale = std::sqrt(reference_variance * prediction_variance);
  return scale == 0 ? 0 : covariance / scale;
}

std::vector<std::vector<std::int64_t>> Confusion::matrix() const {
  std::vector<std::vector<std::int64_t>> rows(totals_.size(),
                                              std::vector<std::int64_t>(totals_.size()));
  for (const auto& [cell, count] : cells_) rows[cell.first][cell.second] = count;
  return rows;
}

}  // namespace nlptrain::metrics
