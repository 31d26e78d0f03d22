#include "search.h"

#include "nlptrain/data/slicing.h"
#include "nlptrain/decode/beam_search.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::tasks::seq2seq {

std::vector<text::TokenIds> search_examples(const models::Seq2Seq& model, const Encode& encode,
                                            const data::Indices& examples, const train::Pace& pace,
                                            const decode::SearchConfig& config,
                                            const decode::TokenRules& rules) {
  const ops::IndependentRows independent;
  std::span<const std::int64_t> unread(examples);
  nn::KvCache waiting(0);
  nn::KvCache cache(0);
  const auto admit = [&](std::int64_t count) {
    while (count > 0) {
      if (waiting.documents() == 0) {
        const auto next = unread.first(std::min(pace.at_once, std::ssize(unread)));
        waiting = model.decoder().start_search(encode(next), config.beam_size);
        unread = unread.subspan(next.size());
      }
      const std::int64_t moved = std::min(count, waiting.documents());
      cache.admit(waiting, moved);
      count -= moved;
    }
  };
  const auto take_step = [&](const decode::Step& step) {
    admit(step.joining);
    const auto rows = std::make_shared<const data::Packed>(data::Packed{
        .positions = step.positions, .offsets = data::first_indices(std::ssize(step.parents) + 1)});
    cache.advance(step.parents, *rows, step.device_parents);
    pace.on_step(std::ssize(examples) - std::ssize(unread) - waiting.documents() -
                 cache.documents());
    const nn::Input input{rows, step.tokens, ops::index_tensor(step.positions, step.tokens)};
    return model.output().pending_logits(model.decode(input, {.cache = &cache}));
  };
  return decode::beam_search(take_step, std::ssize(examples), pace.at_once, config, rules);
}

}  // namespace nlptrain::tasks::seq2seq
