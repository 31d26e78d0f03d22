#pragma once

#include <vector>

#include "nlptrain/models/bert_config.h"
#include "nlptrain/nn/blocks.h"
#include "nlptrain/nn/weight_files.h"

namespace nlptrain::models {

/// The embeddings and encoder of BERT, DistilBERT or RoBERTa, under the names that `transformers`
/// gives them: `bert.*` and so on.
class Bert {
 public:
  Bert(nn::Parameters& parameters, const BertConfig& config, nn::Role role);

  /// [tokens, width]. `segments` has one entry per token.
  at::Tensor operator()(const data::PackedPtr& batch,
                        const std::vector<std::int64_t>& segments) const;

  /// The rows of each sequence's first token, for which alone the last block is worked out.
  /// `firsts` is `batch->first_tokens()`.
  [[nodiscard]] at::Tensor first_states(const data::PackedPtr& batch, const data::PackedPtr& firsts,
                                        const std::vector<std::int64_t>& segments) const;

  [[nodiscard]] const at::Tensor& word_embeddings() const { return words_; }

  /// Whether the tensor is one of the encoder's.
  static bool owns(const nn::NamedTensor& tensor);

  /// Loads all the encoder's tensors, stored with or without the family's prefix. Positions past
  /// `stored_positions` start as copies of the last stored one.
  static void load(const nn::Parameters& parameters, const nn::WeightFiles& files,
                   std::int64_t stored_positions);

 private:
  [[nodiscard]] at::Tensor embed(const data::PackedPtr& batch,
                                 const std::vector<std::int64_t>& segments) const;
  [[nodiscard]] at::Tensor run_blocks(std::size_t count, const data::PackedPtr& batch,
                                      const std::vector<std::int64_t>& segments) const;
  [[nodiscard]] std::vector<std::int64_t> positions_of(const data::Packed& batch) const;

  BertConfig config_;
  at::Tensor words_;
  at::Tensor positions_;
  at::Tensor segments_;
  ops::Norm embedding_norm_;
  nn::DropoutSite embedding_dropout_;
  std::vector<nn::EncoderBlock> blocks_;
  nn::SplitProjection last_projection_;
};

}  // namespace nlptrain::models
