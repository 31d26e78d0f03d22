#include "nlptrain/decode/beam_search.h"

#include "beams.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/tensors.h"
#include "shortlist.h"

namespace nlptrain::decode {
namespace {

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
                                        const SearchConfig& config, const TokenRules& rules) {
  std::vector<Beams> searches(documents, Beams(config, rules));
  std::vector<Beams*> live;
  live.reserve(documents);
  for (Beams& search : searches) live.push_back(&search);
  Shortlister shortlist(rules, config.beam_size);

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

    const at::Tensor log_probabilities = step(parents, tokens).log_softmax(1, at::kFloat);
    advance_all(live, log_probabilities.is_cpu() ? Shortlister::Shortlist{log_probabilities}
                                                 : shortlist(log_probabilities, live));
  }

  std::vector<text::TokenIds> outputs;
  outputs.reserve(documents);
  for (const Beams& search : searches) outputs.push_back(search.best());
  return outputs;
}

}  // namespace nlptrain::decode
