#include "nlptrain/decode/beam_search.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include <map>

#include "beams.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::decode {
namespace {

// Applies the rules and picks each beam's best tokens where the log-probabilities are, so that
// only a few numbers per beam cross from a GPU to the host.
class Shortlister {
 public:
  // CPU tensors of [rows, tokens per row], as `Offers` describes them.
  struct Shortlist {
    at::Tensor log_probabilities;
    at::Tensor tokens;
  };

  Shortlister(const TokenRules& rules, const SearchConfig& config)
      : rules_(rules), beams_(config.beam_size), renormalises_(config.renormalises) {}

  Shortlist operator()(const at::Tensor& logits, const std::vector<Beams*>& searches) {
    at::Tensor scores = logits.log_softmax(1, at::kFloat);
    if (renormalises_ || !scores.is_cpu()) scores = allowed_of(scores, searches);
    // Where the rules allow nothing, the softmax is not a number.
    if (renormalises_)
      scores = scores.log_softmax(1).masked_fill_(scores.eq(kImpossible), kImpossible);
    if (scores.is_cpu()) return {scores};
    const auto [values, tokens] = scores.topk(std::min(searches.front()->wanted(), scores.size(1)));
    const auto [rising, order] = tokens.cpu().sort(1);
    return {values.cpu().gather(1, order).contiguous(), rising.contiguous()};
  }

 private:
  at::Tensor allowed_of(const at::Tensor& log_probabilities, const std::vector<Beams*>& searches) {
    const std::int64_t vocabulary = std::ssize(rules_.kinds);
    std::vector<std::int64_t> mask_rows;
    std::vector<std::int64_t> repeats;
    for (const Beams* search : searches) {
      for (std::int64_t beam = 0; beam < beams_; ++beam) {
        for (const text::TokenId token : search->repeats(beam))
          repeats.push_back(std::ssize(mask_rows) * vocabulary + token);
        mask_rows.push_back(mask_row(search->allowance(beam), log_probabilities.device()));
      }
    }
    at::Tensor allowed = masks_.index_select(0, ops::index_tensor(mask_rows, masks_))
                             .add_(log_probabilities.narrow(1, 0, vocabulary));
    if (!repeats.empty())
      allowed.view(-1).index_fill_(0, ops::index_tensor(repeats, allowed), kImpossible);
    return allowed;
  }

  std::int64_t mask_row(const Allowance& allowance, at::Device device) {
    const auto [entry, is_new] = rows_.try_emplace(allowance, std::ssize(rows_));
    if (!is_new) return entry->second;
    const at::Tensor mask = at::empty({1, std::ssize(rules_.kinds)}, at::kFloat);
    text::TokenId token = 0;
    for (float& value : ops::floats_of(mask))
      value = allowance.admits(token++, rules_) ? 0 : kImpossible;
    const at::Tensor uploaded = ops::upload(mask, device);
    masks_ = masks_.defined() ? at::cat({masks_, uploaded}, 0) : uploaded;
    return entry->second;
  }

  const TokenRules& rules_;
  std::int64_t beams_;
  bool renormalises_;
  std::map<Allowance, std::int64_t> rows_;
  at::Tensor masks_;  // One row per allowance met so far: 0 or minus infinity per token.
};

void advance_all(const std::vector<Beams*>& searches, const Shortlister::Shortlist& offered) {
  const std::span<float> values = ops::floats_of(offered.log_probabilities);
  const std::size_t per_document = values.size() / searches.size();
  parallel_each(std::ssize(searches), [&](std::int64_t d) {
    Offers offers{values.subspan(d * per_document, per_document)};
    if (offered.tokens.defined())
      offers.tokens = {offered.tokens.data_ptr<std::int64_t>() + d * per_document, per_document};
    searches[d]->advance(offers);
  });
}

}  // namespace

std::vector<text::TokenIds> beam_search(const StepFunction& step, std::int64_t documents,
                                        const SearchConfig& config, TokenRules rules) {
  for (const std::int64_t token : config.banned_tokens) {
    if (token != rules.end) rules.kinds.at(token) = TokenKind::kNever;
  }
  std::vector<Beams> searches(documents, Beams(config, rules));
  std::vector<Beams*> live;
  live.reserve(documents);
  for (Beams& search : searches) live.push_back(&search);
  Shortlister shortlist(rules, config);

  while (true) {
    comm::throw_if_stop_requested();
    std::vector<std::int64_t> parents;
    std::vector<std::int64_t> tokens;
    for (std::int64_t d = 0; d < std::ssize(live); ++d) {
      for (std::int64_t beam = 0; beam < config.beam_size && !live[d]->done(); ++beam) {
        parents.push_back(d * config.beam_size + live[d]->parent(beam));
        tokens.push_back(live[d]->last_token(beam));
      }
    }
    std::erase_if(live, [](const Beams* search) { return search->done(); });
    if (live.empty()) break;

    advance_all(live, shortlist(step(parents, tokens), live));
  }

  std::vector<text::TokenIds> outputs;
  outputs.reserve(documents);
  for (const Beams& search : searches) outputs.push_back(search.best());
  return outputs;
}

}  // namespace nlptrain::decode
