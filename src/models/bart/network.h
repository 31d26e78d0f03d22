#pragma once

#include "config.h"
#include "nlptrain/models/blueprint.h"
#include "nlptrain/models/model.h"

namespace nlptrain::models::bart {

/// The post-norm encoder-decoder of Vaswani et al. (2017), with one table of word embeddings for
/// both sides and the output layer, as BART and Marian have it.
class Network : public Seq2Seq {
 public:
  /// `family` has the defaults of a stored config, and `fresh` those of a model from scratch.
  Network(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices,
          const Config& family, const Config& fresh);

  /// An InputError if the stored copies of the word embeddings differ.
  static Json inspect_weights(const Blueprint& blueprint);

  [[nodiscard]] Conventions conventions() const final {
    return {config_.start_id, config_.end_id, config_.vocabulary, /*is_verbatim=*/true};
  }
  [[nodiscard]] const nn::LayerStack& encoder() const final { return encoder_.stack; }
  [[nodiscard]] const nn::LayerStack& decoder() const final { return decoder_.stack; }
  [[nodiscard]] const nn::Linear& output() const final { return output_; }
  [[nodiscard]] Json config() const final { return to_json(config_); }
  [[nodiscard]] Json tokenizer_config() const final;

  [[nodiscard]] at::Tensor encode(const nn::Input& sources) const final;
  [[nodiscard]] at::Tensor decode(const nn::Input& targets, const nn::Memory& memory) const final;
  void read(const nn::WeightFiles& files, const nn::NamedTensor& tensor) const final;

 protected:
  [[nodiscard]] const Config& settings() const { return config_; }

 private:
  struct Side {
    at::Tensor positions;
    ops::Norm embedding_norm;
    nn::LayerStack stack;
  };

  [[nodiscard]] Side declare_side(const nn::Scope& scope, bool is_decoder) const;
  [[nodiscard]] at::Tensor embed(const Side& side, const nn::Input& input) const;

  Config config_;
  Side encoder_;
  Side decoder_;
  nn::Linear output_;
};

}  // namespace nlptrain::models::bart
