#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/nn/parameters.h"
#include "nlptrain/train/task.h"

namespace nlptrain::train {

struct EvaluationRequest {
  data::Indices examples;
  std::int64_t batch_size = 1;
  bool with_scores = true;  ///< The loss, and the metrics of any predictions.
  bool with_predictions = true;
  std::int64_t window = 0;  ///< Batches are formed within so many examples; 0 for all.
  /// Told what share of its work this rank has done. By default the user is.
  std::function<void(double)> on_progress;
};

struct BatchLoss {
  double sum = 0;
  std::int64_t labels = 0;
};

struct Evaluation {
  data::Indices examples;
  std::vector<Json> predictions;   ///< On the root only, in the order of `examples`.
  Json scores;                     ///< On every rank: `examples`, `loss` and the task's metrics.
  std::vector<BatchLoss> batches;  ///< On the root only.
};

/// Evaluates each example once. Batches are formed before they are dealt to ranks, and refilled
/// only where rows are independent, so the rank count does not even change the rounding.
/// Collective.
Evaluation evaluate(const comm::Communicator& ranks, nn::Parameters& parameters, const Split& split,
                    EvaluationRequest request);

/// Logs the first `count` predictions beside their references.
void log_samples(const Split& split, const Evaluation& evaluation, std::int64_t count);

}  // namespace nlptrain::train
