#pragma once

#include <string>
#include <vector>

#include "glue.h"
#include "labels.h"

namespace nlptrain::tasks::classification {

using Logits = std::vector<float>;

/// The likeliest class's position, or the predicted number.
double predicted_target(const Logits& logits);
std::vector<double> probabilities_of(const Logits& logits);

/// Whether one class a text is scored by `RankedClasses` too, which sorts the split for each class.
bool are_ranked(const Labels& labels, const GlueTask* glue);

/// The scores that can pick the best model, the usual one first. `glue` is null for other data.
std::vector<std::string> metric_names(const Labels& labels, const GlueTask* glue);

/// Those that follow from one prediction a text. `f1` is the macro average, but in GLUE that of the
/// second class.
Json main_scores(const std::vector<double>& references, const std::vector<double>& predictions,
                 const Labels& labels, const GlueTask* glue);

/// Those scores, and for a user's own classes `classes` and `confusion`.
Json score_targets(const std::vector<double>& references, const std::vector<double>& predictions,
                   const Labels& labels, const GlueTask* glue);

/// A bootstrap's sample of the values.
std::vector<double> values_at(const std::vector<double>& values,
                              const std::vector<std::int64_t>& positions);

}  // namespace nlptrain::tasks::classification
