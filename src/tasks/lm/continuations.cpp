#include "../generator.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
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

text::TokenIds end_markers(const text::Tokenizer& tokenizer) {
  const std::optional<text::TokenId> end = models::end_marker(tokenizer);
  return end ? text::TokenIds{*end} : text::TokenIds();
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
        encoding_(encoding),
        generator_(model, *encoding.tokenizer, config.sampling, end_markers(*encoding.tokenizer),
                   window, context.seed) {
    if (const std::int64_t too_long = counts()["too_long"]; too_long > 0)
      log::warn("of {} prompt(s) only the last {} tokens are read", too_long, window);
  }

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override {
    return generate(examples, {std::ssize(examples)});
  }

  [[nodiscard]] bool refills() const override { return generator_.refills(); }

  [[nodiscard]] std::vector<Json> generate(const data::Indices& examples,
                                           const train::Pace& pace) const override {
    std::vector<Draft> drafts;
    drafts.reserve(examples.size());
    for (const std::int64_t example : examples) {
      auto [ids, spellings] = encode_prompt(prompt(example), encoding_);
      drafts.push_back({example, std::move(ids), std::move(spellings)});
    }
    generator_.complete(drafts, pace);
    std::vector<Json> texts;
    texts.reserve(drafts.size());
    for (const Draft& draft : drafts) texts.emplace_back(added_text(draft));
    return texts;
  }

 private:
  // Decoded after the prompt, which decides whether the first token starts with a space.
  [[nodiscard]] std::string added_text(const Draft& draft) const {
    const text::Tokenizer& tokenizer = *encoding_.tokenizer;
    const text::TokenIds& all = draft.ids;
    const auto begin = all.begin() + (encoding_.starts_with_line_end ? 1 : 0);
    const std::string before = tokenizer.decode({begin, all.begin() + tokens(draft.example)});
    return tokenizer.decode({begin, all.end()}).substr(before.size());
  }

  Encoding encoding_;
  Generator generator_;
};

}  // namespace

std::unique_ptr<train::Split> make_continuations(const Context& context, const Config& config,
                                                 const models::LanguageModel& model,
                                                 const Encoding& encoding, std::int64_t window) {
  return std::make_unique<Continuations>(context, config, model, encoding, window);
}

}  // namespace nlptrain::tasks::lm
