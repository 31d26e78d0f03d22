#pragma once

#include "nlptrain/models/language_model.h"
#include "prompts.h"

namespace nlptrain::tasks::lm {

/// Texts with masks, for a masked model. A prediction lists the likeliest tokens for each mask.
class Fillings final : public PromptSplit {
 public:
  /// `tokenizer` must outlive this. Collective.
  Fillings(const Context& context, const DataConfig& config, const models::LanguageModel& model,
           const text::Tokenizer& tokenizer, text::TokenId mask, std::int64_t window);

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override;
  /// `prediction` is the text with each mask's likeliest token in its place.
  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override;

 private:
  [[nodiscard]] Json candidates_of(const at::Tensor& logits) const;

  const models::LanguageModel& model_;
  const text::Tokenizer& tokenizer_;
  text::TokenId mask_;
};

}  // namespace nlptrain::tasks::lm
