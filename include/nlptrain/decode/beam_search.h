#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "nlptrain/decode/search_config.h"
#include "nlptrain/decode/token_rules.h"

namespace nlptrain::decode {

/// One step of a model, on `beam_size` rows per live document. Row r appends `tokens[r]` to row
/// `parents[r]` of the previous step; before the first step every document has its rows. Gives the
/// next token's logits, [rows, vocabulary].
using StepFunction = std::function<at::Tensor(const std::vector<std::int64_t>& parents,
                                              const std::vector<std::int64_t>& tokens)>;

/// The best output for each document, without markers. A document's search does not depend on the
/// others, and its rows are dropped when it ends: once `beam_size` hypotheses have finished and
/// `early_stopping` allows it. A beam of 1 is greedy search.
std::vector<text::TokenIds> beam_search(const StepFunction& step, std::int64_t documents,
                                        const SearchConfig& config, TokenRules rules);

}  // namespace nlptrain::decode
