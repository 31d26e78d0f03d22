#pragma once

#include <functional>

#include "nlptrain/nn/layers.h"

namespace nlptrain::nn {

/// The parts of multi-head attention that follow the projection of queries, keys and values.
struct AttentionOutput {
  std::int64_t heads = 1;
  DropoutSite weight_dropout;
  Linear projection;
  DropoutSite output_dropout;
  bool scales = true;  ///< As in `ops::Attention`.
  ops::RelativeBias bias;

  [[nodiscard]] ops::Attention between(const data::PackedPtr& queries, const data::PackedPtr& keys,
                                       bool causal) const {
    return {queries, keys, heads, causal, weight_dropout.on(queries), scales, bias};
  }
  ops::Branch operator()(const at::Tensor& attended, const at::Tensor& residual,
                         const data::PackedPtr& batch) const {
    return projection.branch(attended, residual, output_dropout.on(batch));
  }
};

/// A block's projection of queries, keys and values as two layers that share its weights.
struct SplitProjection {
  Linear queries;
  Linear keys_values;
};

/// BERT's layer: a norm after each residual sum.
struct EncoderBlock {
  Linear queries_keys_values;
  AttentionOutput attention;
  ops::Norm attention_norm;
  FeedForward feed_forward;
  ops::Norm output_norm;

  at::Tensor operator()(const at::Tensor& input, const data::PackedPtr& batch) const;

  /// The output for each sequence's first token alone. `firsts` is `batch->first_tokens()`.
  [[nodiscard]] at::Tensor first_rows(const at::Tensor& input, const data::PackedPtr& batch,
                                      const data::PackedPtr& firsts,
                                      const SplitProjection& projection) const;
};

/// From projections to attended values. Training attends over packed sequences, and generation over
/// caches.
using Attend = std::function<at::Tensor(const at::Tensor&)>;

/// The layer of GPT-2 and of T5's encoder: a DecoderBlock that has no source to attend to.
struct PreNormBlock {
  ops::Norm attention_norm;
  Linear queries_keys_values;
  AttentionOutput attention;
  ops::Norm feed_forward_norm;
  FeedForward feed_forward;

  ops::Branch operator()(const ops::Branch& input, const data::PackedPtr& batch,
                         const Attend& attend) const;
};

/// A decoder layer with a norm before each sublayer. It takes and gives a Branch, so that each
/// residual sum fuses with the norm that follows it, across layers too.
struct DecoderBlock {
  ops::Norm self_norm;
  Linear queries_keys_values;
  AttentionOutput self_attention;
  ops::Norm cross_norm;
  Linear cross_queries;
  Linear cross_keys_values;
  AttentionOutput cross_attention;
  ops::Norm feed_forward_norm;
  FeedForward feed_forward;

  ops::Branch operator()(const ops::Branch& input, const data::PackedPtr& batch,
                         const Attend& attend_to_self, const Attend& attend_to_source) const;
};

}  // namespace nlptrain::nn
