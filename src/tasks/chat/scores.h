#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config.h"
#include "nlptrain/metrics/bootstrap.h"

namespace nlptrain::tasks::chat {

/// How the model did on one conversation.
struct Outcome {
  double loss = 0;  ///< Summed.
  std::int64_t trained = 0;
  std::int64_t correct = 0;
  std::optional<std::string> reference;  ///< Only if its reply is to be scored.
  std::string reply;
};

/// Gives `loss`, `perplexity` and `token_accuracy`, and if all are generated `exact_match` and
/// ROUGE.
metrics::Rescorer rescorer_of(const std::vector<Outcome>& outcomes, const Scoring& scoring);

}  // namespace nlptrain::tasks::chat
