#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "nlptrain/decode/search_config.h"
#include "nlptrain/decode/token_rules.h"
#include "nlptrain/ops/shortlist.h"

namespace nlptrain::decode {

/// What a model reads next: `beam_size` rows for each live document.
struct Step {
  /// So many more documents start now, in their order. Their rows count as following those of the
  /// previous step.
  std::int64_t joining = 0;
  /// Row r appends `tokens[r]` to row `parents[r]` of the previous step.
  std::vector<std::int64_t> parents;
  std::vector<std::int64_t> positions;
  at::Tensor tokens;  ///< On the process's device.
  /// If defined, only the GPU knows the true parents, and `parents` are right only as to documents.
  at::Tensor device_parents;
};

using StepFunction = std::function<ops::Logits(const Step&)>;

/// The best output for each document, without markers. At most `at_once` are live: when a search
/// ends, the next document takes its place. That is once `beam_size` hypotheses have finished and
/// `early_stopping` allows it. A search does not depend on the others, and a beam of 1 is greedy.
std::vector<text::TokenIds> beam_search(const StepFunction& step, std::int64_t documents,
                                        std::int64_t at_once, const SearchConfig& config,
                                        TokenRules rules);

}  // namespace nlptrain::decode
