#pragma once

#include <functional>
#include <span>
#include <vector>

#include "nlptrain/data/sampler.h"
#include "nlptrain/decode/search_config.h"
#include "nlptrain/decode/token_rules.h"
#include "nlptrain/models/model.h"
#include "nlptrain/train/predictor.h"

namespace nlptrain::tasks::seq2seq {

/// Runs the encoder on some examples.
using Encode = std::function<nn::Memory(std::span<const std::int64_t>)>;

/// `decode::beam_search` with an encoder-decoder. Sources are encoded a batch at a time, when the
/// first of them is needed.
std::vector<text::TokenIds> search_examples(const models::Seq2Seq& model, const Encode& encode,
                                            const data::Indices& examples, const train::Pace& pace,
                                            const decode::SearchConfig& config,
                                            const decode::TokenRules& rules);

}  // namespace nlptrain::tasks::seq2seq
