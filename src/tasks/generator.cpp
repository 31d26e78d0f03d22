#include "generator.h"

#include <algorithm>
#include <limits>

#include "nlptrain/core/parallel.h"
#include "nlptrain/decode/sampling.h"
#include "nlptrain/ops/device.h"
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

void Generator::extend(Row& row, std::span<float> logits) const {
  Draft& draft = *row.draft;
  const std::int64_t added = std::ssize(draft.ids) - row.prompt_length;
  for (const text::TokenId end : ends_) {
    if (added < sampling_.min_length) logits[end] = -std::numeric_limits<float>::infinity();
  }
  // Some models pad their output layer past the last token.
  const text::TokenId id = decode::draw_token(logits.first(tokenizer_.size()), sampling_,
                                              key_.with(draft.example).with(added));
  const bool is_end = std::ranges::count(ends_, id) > 0;
  row.is_finished = is_end || added + 1 + (sampling_.counts_prompt ? row.prompt_length : 0) >=
                                  sampling_.max_length;
  if (is_end) return;
  draft.ids.push_back(id);
  if (!draft.spellings.empty()) draft.spellings.push_back(tokenizer_.token(id));
}

void Generator::complete(std::span<Draft> drafts) const {
  std::vector<Row> live;
  live.reserve(drafts.size());
  for (Draft& draft : drafts) live.push_back({&draft, std::ssize(draft.ids), std::ssize(live)});
  nn::KvCache cache(std::ssize(drafts));
  while (!live.empty()) {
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
    const at::Tensor logits = ops::on_host(model_.output().logits(model_(input, &cache)));
    const std::span<float> all = ops::floats_of(logits);
    const std::size_t width = all.size() / live.size();
    parallel_each(std::ssize(live), [&](std::int64_t i) {
      extend(live[i], all.subspan(live[i].place * width, width));
    });
    std::erase_if(live, [](const Row& row) { return row.is_finished; });
  }
}

}  // namespace nlptrain::tasks
