#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/json.h"

/// The wording of progress and scores in the log.
namespace nlptrain::telemetry {

struct Progress {
  std::int64_t step = 0;
  std::int64_t last_step = 0;
  double epoch = 0;
  double loss = 0;
  double learning_rate = 0;
  double tokens_per_second = 0;
  double seconds_left = 0;
};

std::string describe(const Progress& progress);

/// "loss 3.2100, rouge1 0.2500, lead3 (rouge1 0.3000)".
std::string describe_scores(const Json& scores);

/// Whether a field among a split's scores is one, rather than a tally.
bool is_score(const std::string& name, const Json& value);

}  // namespace nlptrain::telemetry
