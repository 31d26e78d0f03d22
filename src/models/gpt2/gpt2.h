#pragma once

#include "config.h"
#include "nlptrain/models/blueprint.h"
#include "nlptrain/models/model.h"
#include "nlptrain/nn/scope.h"

namespace nlptrain::models::gpt2 {

/// All of GPT-2 but its word embeddings, which a subclass declares before it calls
/// `declare_layers`.
class Trunk : public CausalDecoder {
 public:
  [[nodiscard]] Sizes sizes() const final {
    return {config_.vocabulary, config_.width, config_.positions};
  }
  [[nodiscard]] const nn::LayerStack& stack() const final { return stack_; }
  [[nodiscard]] at::Tensor embed(const nn::Input& input) const final;
  [[nodiscard]] ClassifierSpec classifier() const override;
  [[nodiscard]] LanguageHeadSpec language_head() const override;
  [[nodiscard]] Json config() const override;
  [[nodiscard]] Json tokenizer_config() const final;

 protected:
  Trunk(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices);

  [[nodiscard]] const nn::Scope& scope() const { return scope_; }
  void declare_layers();

 private:
  [[nodiscard]] virtual at::Tensor embed_words(const nn::Input& input) const = 0;

  nn::Scope scope_;
  Config config_;
  std::optional<text::TokenId> end_id_;
  at::Tensor positions_;
  nn::LayerStack stack_;
};

}  // namespace nlptrain::models::gpt2
