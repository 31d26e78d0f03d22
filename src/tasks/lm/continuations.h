#pragma once

#include "nlptrain/models/language_model.h"
#include "prompts.h"
#include "text_stream.h"

namespace nlptrain::tasks::lm {

/// Prompts for a causal model. A prediction is the text that it adds.
class Continuations final : public PromptSplit {
 public:
  /// Collective.
  Continuations(const Context& context, const Config& config, const models::LanguageModel& model,
                const Encoding& encoding, std::int64_t window);

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override;

 private:
  struct Draft {
    std::int64_t example;
    Tokens tokens;
    std::int64_t prompt_length;
    std::int64_t cached = 0;  // Tokens in the KV cache.
    std::int64_t row = 0;     // In the last step.
    bool is_finished = false;
  };

  void append_unread(Draft& draft, data::Packed& batch, std::vector<std::string>& spellings) const;
  void extend(Draft& draft, std::span<float> logits) const;
  [[nodiscard]] std::string added_text(const Draft& draft) const;

  const models::LanguageModel& model_;
  Encoding encoding_;
  text::TokenIds ends_;
  decode::SamplingConfig sampling_;
  std::int64_t window_;
  RandomKey key_;
};

}  // namespace nlptrain::tasks::lm
