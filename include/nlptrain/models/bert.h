#pragma once

#include <vector>

#include "nlptrain/models/bert_config.h"
#include "nlptrain/nn/blocks.h"
#include "nlptrain/nn/weight_files.h"

namespace nlptrain::models {

/// BERT's embeddings and encoder, under the names `bert.*` that `transformers` gives them.
class Bert {
 public:
  Bert(nn::Parameters& parameters, const BertConfig& config, nn::Role role);

  /// [tokens, width]. `segments` has one entry per token.
  at::Tensor operator()(const data::PackedPtr& batch,
                        const std::vector<std::int64_t>& segments) const;

  [[nodiscard]] const at::Tensor& word_embeddings() const { return words_; }

  /// Whether the tensor is one of BERT's.
  static bool owns(const nn::NamedTensor& tensor);

  /// Loads all of BERT's tensors, stored with or without `bert.` before their names. Positions past
  /// `stored_positions` start as copies of the last stored one.
  static void load(const nn::Parameters& parameters, const nn::WeightFiles& files,
                   std::int64_t stored_positions);

 private:
  at::Tensor words_;
  at::Tensor positions_;
  at::Tensor segments_;
  ops::Norm embedding_norm_;
  nn::DropoutSite embedding_dropout_;
  std::vector<nn::EncoderBlock> blocks_;
};

}  // namespace nlptrain::models
