#pragma once

#include "nlptrain/models/blueprint.h"
#include "nlptrain/models/model.h"
#include "nlptrain/nn/scope.h"

namespace nlptrain::models::gpt2 {

struct Config {
  std::int64_t vocabulary = 0;
  std::int64_t layers = 12;
  std::int64_t width = 768;
  std::int64_t heads = 12;
  std::int64_t feed_forward = 3072;
  std::int64_t positions = 1024;
  double embedding_dropout = 0.1;
  double hidden_dropout = 0.1;
  double attention_dropout = 0.1;
  double norm_epsilon = 1e-5;
  bool tied = true;  ///< The output layer is the word embeddings.
};

/// Errors name `file`.
Config parse_config(const Json& config, const std::string& file);
Json to_json(const Config& config);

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
