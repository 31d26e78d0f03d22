#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/models/character_embedding.h"
#include "nlptrain/models/gpt2_config.h"
#include "nlptrain/nn/blocks.h"
#include "nlptrain/nn/prefix_cache.h"
#include "nlptrain/nn/weight_files.h"

namespace nlptrain::models {

struct CausalInput {
  data::PackedPtr tokens;
  std::vector<std::string> spellings;  ///< One per token, for a model that reads characters.
};

/// GPT-2, under the names that `transformers` gives to `GPT2LMHeadModel`'s tensors.
class Gpt2 {
 public:
  Gpt2(nn::Parameters& parameters, const Gpt2Config& config);

  /// [tokens, width], ready for the output layer.
  at::Tensor operator()(const CausalInput& input) const;

  /// [sequences, vocabulary] for the token after each sequence, which goes on from what its cache
  /// holds. The input's positions must count those tokens.
  [[nodiscard]] at::Tensor next_logits(const CausalInput& input,
                                       const std::vector<nn::PrefixCache*>& caches) const;

  /// [vocabulary, width]. It has no bias.
  [[nodiscard]] const at::Tensor& output_weight() const { return output_; }

  /// Loads every tensor, stored with or without the prefix `transformer.`.
  static void load(const nn::Parameters& parameters, const nn::WeightFiles& files);

 private:
  using Attend = std::function<at::Tensor(std::size_t layer, const at::Tensor& projected)>;

  // In training `attend` may be called again in the backward pass.
  [[nodiscard]] at::Tensor run(const CausalInput& input, const Attend& attend) const;

  at::Tensor words_;
  std::optional<CharacterEmbedding> characters_;
  at::Tensor positions_;
  nn::DropoutSite embedding_dropout_;
  std::vector<nn::PreNormBlock> blocks_;
  ops::Norm final_norm_;
  at::Tensor output_;
};

}  // namespace nlptrain::models
