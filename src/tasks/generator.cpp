#include "generator.h"

#include <algorithm>

#include "nlptrain/comm/stop.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/decode/sampling.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::tasks {

Generator::Generator(const models::LanguageModel& model, const text::Tokenizer& tokenizer,
                     const decode::SamplingConfig& sampling, const text::TokenIds& ends,
                     std::int64_t window, std::int64_t seed)
    : model_(model),
      tokenizer_(tokenizer),
      sampling_(sampling),
      ends_(sampling.other_ends),
      window_(window),
      key_(RandomKey(seed).with("sampling")) {
  ends_.insert(ends_.end(), ends.begin(), ends.end());
  std::erase_if(ends_, [&](text::TokenId id) { return id < 0 || id >= tokenizer.size(); });
}

// Positions are absolute, so a full window cannot slide. Its later half is read again instead.
void Generator::append_unread(Row& row, data::Packed& batch,
                              std::vector<std::string>& spellings) const {
  const Draft& draft = *row.draft;
  std::int64_t unread = row.cached == 0 ? std::min(window_, std::ssize(draft.ids)) : 1;
  if (row.cached == window_) {
    row.cached = 0;
    unread = (window_ + 1) / 2;
  }
  batch.append(std::span(draft.ids).last(unread));
  for (std::int64_t& position : std::span(batch.positions).last(unread)) position += row.cached;
  row.cached += unread;
  if (!draft.spellings.empty())
    spellings.insert(spellings.end(), draft.spellings.end() - unread, draft.spellings.end());
}

// Some models pad their output layer past the last token.
bool Generator::admits(const Row& row, std::int64_t token) const {
  return token < tokenizer_.size() &&
         (row.added() >= sampling_.min_length || std::ranges::count(ends_, token) == 0);
}

text::TokenIds Generator::most_likely(const std::vector<Row>& rows,
                                      const ops::Logits& logits) const {
  const auto [values, tokens] = ops::shortlist(
      logits, 1, [&](std::int64_t row, std::int64_t token) { return admits(rows[row], token); });
  if (values.isnan().any().item<bool>()) throw Error("the model's output is not a number");
  const auto* first = tokens.const_data_ptr<std::int64_t>();
  return {first, first + rows.size()};
}

text::TokenIds Generator::drawn(const std::vector<Row>& rows, const ops::Logits& logits) const {
  const at::Tensor all = ops::on_host(logits.all());
  text::TokenIds tokens(rows.size());
  parallel_each(std::ssize(rows), [&](std::int64_t i) {
    const std::span<float> own = ops::floats_of(all).subspan(i * all.size(1), tokenizer_.size());
    for (const text::TokenId end : ends_) {
      if (!admits(rows[i], end)) own[end] = ops::kImpossible;
    }
    tokens[i] =
        decode::draw_token(own, sampling_, key_.with(rows[i].draft->example).with(rows[i].added()));
  });
  return tokens;
}

void Generator::extend(Row& row, text::TokenId id) const {
  const bool is_end = std::ranges::count(ends_, id) > 0;
  row.is_finished = is_end || row.added() + 1 + (sampling_.counts_prompt ? row.prompt_length : 0) >=
                                  sampling_.max_length;
  if (is_end) return;
  row.draft->ids.push_back(id);
  if (!row.draft->spellings.empty()) row.draft->spellings.push_back(tokenizer_.token(id));
}

// A model that reads spellings has convolutions, which are not among the independent matmuls.
bool Generator::refills() const {
  return ops::IndependentRows::are_possible() && model_.backbone().word_embeddings().defined();
}

void Generator::complete(std::span<Draft> drafts, const train::Pace& pace) const {
  const ops::IndependentRows independent;
  std::vector<Row> live;
  nn::KvCache waiting(std::ssize(drafts));
  nn::KvCache cache(0);
  for (auto next = drafts.begin(); next != drafts.end() || !live.empty();) {
    comm::throw_if_stop_requested();
    for (; next != drafts.end() && std::ssize(live) < pace.at_once; ++next) {
      live.push_back({&*next, std::ssize(next->ids), cache.documents()});
      cache.admit(waiting, 1);
    }
    const auto batch = std::make_shared<data::Packed>();
    models::Tokens unread{batch};
    std::vector<std::int64_t> parents;
    std::vector<std::int64_t> last_tokens;
    for (Row& row : live) {
      append_unread(row, *batch, unread.spellings);
      parents.push_back(std::exchange(row.place, std::ssize(last_tokens)));
      last_tokens.push_back(batch->tokens() - 1);
    }
    cache.advance(parents, *batch);
    const nn::Input input = model_.collate(unread, last_tokens).to(ops::current_device());
    const ops::Logits logits = model_.output().pending_logits(model_(input, &cache));
    const bool is_fused = sampling_.temperature == 0 && logits.states.is_cpu();
    const text::TokenIds tokens = is_fused ? most_likely(live, logits) : drawn(live, logits);
    for (Row& row : live) extend(row, tokens[row.place]);
    std::erase_if(live, [](const Row& row) { return row.is_finished; });
    pace.on_step(next - drafts.begin() - std::ssize(live));
  }
}

}  // namespace nlptrain::tasks
