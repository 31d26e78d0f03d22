#include <algorithm>
#include <limits>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/decode/sampling.h"
#include "nlptrain/ops/device.h"
#include "nlptrain/ops/tensors.h"
#include "prompts.h"

namespace nlptrain::tasks::lm {
namespace {

// With no text, a model starts where a document would.
Tokens encode_prompt(const std::string& text, const Encoding& encoding) {
  Tokens tokens = encode_beginning(text, encoding);
  if (!tokens.ids.empty()) return tokens;
  const std::optional<text::TokenId> start = models::end_marker(*encoding.tokenizer);
  if (!start) throw InputError("the prompt is empty, and the model has no token to start from");
  return {.ids = {*start}};
}

class Continuations final : public PromptSplit {
 public:
  Continuations(const Context& context, const Config& config, const models::LanguageModel& model,
                const Encoding& encoding, std::int64_t window)
      : PromptSplit(context, config.data, *encoding.tokenizer,
                    [&](const std::string& text, data::Counts& counts) {
                      text::TokenIds ids = encode_prompt(text, encoding).ids;
                      counts["too_long"] = std::ssize(ids) > window ? 1 : 0;
                      return ids;
                    }),
        model_(model),
        encoding_(encoding),
        ends_(config.sampling.other_ends),
        sampling_(config.sampling),
        window_(window),
        key_(RandomKey(context.seed).with("sampling")) {
    if (const auto end = models::end_marker(*encoding.tokenizer)) ends_.push_back(*end);
    std::erase_if(ends_,
                  [&](text::TokenId id) { return id < 0 || id >= encoding.tokenizer->size(); });
    if (const std::int64_t too_long = counts()["too_long"]; too_long > 0)
      log::warn("of {} prompt(s) only the last {} tokens are read", too_long, window);
  }

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override {
    std::vector<Draft> drafts;
    drafts.reserve(examples.size());
    std::vector<Draft*> live;
    for (const std::int64_t example : examples) {
      drafts.push_back({example, encode_prompt(prompt(example), encoding_), tokens(example), 0,
                        std::ssize(drafts)});
      live.push_back(&drafts.back());
    }
    nn::KvCache cache(std::ssize(drafts));
    while (!live.empty()) {
      const auto batch = std::make_shared<data::Packed>();
      models::Tokens unread{batch};
      std::vector<std::int64_t> parents;
      std::vector<std::int64_t> last_tokens;
      for (Draft* draft : live) {
        append_unread(*draft, *batch, unread.spellings);
        parents.push_back(std::exchange(draft->row, std::ssize(last_tokens)));
        last_tokens.push_back(batch->tokens() - 1);
      }
      cache.advance(parents, *batch);
      const nn::Input input = model_.collate(unread, last_tokens).to(ops::current_device());
      const at::Tensor logits = ops::on_host(model_.output().logits(model_(input, &cache)));
      for (std::int64_t row = 0; row < std::ssize(live); ++row)
        extend(*live[row], ops::floats_of(logits[row]));
      std::erase_if(live, [](const Draft* draft) { return draft->is_finished; });
    }
    std::vector<Json> texts;
    texts.reserve(drafts.size());
    for (const Draft& draft : drafts) texts.emplace_back(added_text(draft));
    return texts;
  }

 private:
  struct Draft {
    std::int64_t example;
    Tokens tokens;
    std::int64_t prompt_length;
    std::int64_t cached = 0;  // Tokens in the KV cache.
    std::int64_t row = 0;     // In the last step.
    bool is_finished = false;
  };

  // Positions are absolute, so a full window cannot slide. Its later half is read again instead.
  void append_unread(Draft& draft, data::Packed& batch, std::vector<std::string>& spellings) const {
    const text::TokenIds& all = draft.tokens.ids;
    std::int64_t unread = draft.cached == 0 ? std::min(window_, std::ssize(all)) : 1;
    if (draft.cached == window_) {
      draft.cached = 0;
      unread = (window_ + 1) / 2;
    }
    batch.append(std::span(all).last(unread));
    for (std::int64_t& position : std::span(batch.positions).last(unread)) position += draft.cached;
    draft.cached += unread;
    if (encoding_.keeps_spellings)
      spellings.insert(spellings.end(), draft.tokens.spellings.end() - unread,
                       draft.tokens.spellings.end());
  }

  void extend(Draft& draft, std::span<float> logits) const {
    const std::int64_t added = std::ssize(draft.tokens.ids) - draft.prompt_length;
    for (const text::TokenId end : ends_) {
      if (added < sampling_.min_length) logits[end] = -std::numeric_limits<float>::infinity();
    }
    // Some models pad their output layer past the last token.
    const text::TokenId id = decode::draw_token(logits.first(encoding_.tokenizer->size()),
                                                sampling_, key_.with(draft.example).with(added));
    const bool is_end = std::ranges::count(ends_, id) > 0;
    draft.is_finished = is_end || added + 1 + (sampling_.counts_prompt ? draft.prompt_length : 0) >=
                                      sampling_.max_length;
    if (is_end) return;
    draft.tokens.ids.push_back(id);
    if (encoding_.keeps_spellings) draft.tokens.spellings.push_back(encoding_.tokenizer->token(id));
  }

  // Decoded after the prompt, which decides whether the first token starts with a space.
  [[nodiscard]] std::string added_text(const Draft& draft) const {
    const text::Tokenizer& tokenizer = *encoding_.tokenizer;
    const text::TokenIds& all = draft.tokens.ids;
    const auto begin = all.begin() + (encoding_.starts_with_line_end ? 1 : 0);
    const std::string before = tokenizer.decode({begin, all.begin() + draft.prompt_length});
    return tokenizer.decode({begin, all.end()}).substr(before.size());
  }

  const models::LanguageModel& model_;
  Encoding encoding_;
  text::TokenIds ends_;
  decode::SamplingConfig sampling_;
  std::int64_t window_;
  RandomKey key_;
};

}  // namespace

std::unique_ptr<train::Split> make_continuations(const Context& context, const Config& config,
                                                 const models::LanguageModel& model,
                                                 const Encoding& encoding, std::int64_t window) {
  return std::make_unique<Continuations>(context, config, model, encoding, window);
}

}  // namespace nlptrain::tasks::lm
