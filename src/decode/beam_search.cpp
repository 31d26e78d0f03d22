#include "nlptrain/decode/beam_search.h"

#include "nlptrain/core/error.h"
#include "nlptrain/ops/device.h"
#include "searches.h"

namespace nlptrain::decode {

ops::Shortlist Search::best_of(at::Tensor allowed) const {
  // Where the rules allow nothing, the softmax is not a number.
  if (renormalises)
    allowed = allowed.log_softmax(1).masked_fill_(allowed.eq(ops::kImpossible), ops::kImpossible);
  const auto [values, tokens] = allowed.topk(std::min(rules.wanted(), allowed.size(1)));
  return {values, tokens};
}

text::TokenIds Search::result_in(void* memory) const {
  const kernels::Beams beams(rules, memory);
  if (beams.progress().saw_nan) throw Error("the model's output is not a number");
  return {beams.best(), beams.best() + beams.progress().best_length};
}

std::vector<text::TokenIds> beam_search(const StepFunction& step, std::int64_t documents,
                                        std::int64_t at_once, const SearchConfig& config,
                                        TokenRules rules) {
  if (documents == 0) return {};
  for (const std::int64_t token : config.banned_tokens) {
    if (token != rules.end) rules.kinds.at(token) = TokenKind::kNever;
  }
  const Search search{
      step,
      {.vocabulary = {rules.kinds.data(), std::ssize(rules.kinds), rules.start, rules.end},
       .beams = config.beam_size,
       .min_length = config.min_length,
       .max_length = config.max_length,
       .no_repeat_ngram = config.no_repeat_ngram,
       .length_penalty = config.length_penalty,
       .length_offset = static_cast<double>(config.length_offset),
       .first_token = static_cast<std::int32_t>(config.first_token.value_or(-1)),
       .stops_early = config.early_stopping == EarlyStopping::kOn,
       .looks_ahead = config.early_stopping == EarlyStopping::kNever && config.length_penalty > 0 &&
                      config.beam_size > 1,
       .ends_at_limit = config.ends_at_limit,
       .forces_end = config.forces_end},
      config.renormalises};
  const std::optional<ops::Gpu>& gpu = ops::current_gpu();
  return gpu && gpu->config.search_on_device && documents <= at_once
             ? search_on_device(search, documents)
             : search_on_host(search, documents, at_once);
}

}  // namespace nlptrain::decode
