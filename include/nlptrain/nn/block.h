#pragma once

#include <optional>
#include "nlptrain/nn/keeping.h"
#include "nlptrain/nn/kv_cache.h"
#include "nlptrain/nn/linear.h"

namespace nlptrain::nn {

struct AttentionLayer {
  ops::AttentionSpec spec;
  Linear queries_keys_values;  ///< Of self-attention.
  /// Of cross-attention. Self-attention has them, as parts of the above, in a block that can pool.
  Linear queries;
  Linear keys_values;
  Linear output;
  ops::Norm query_norm;  ///< Both optional, and of each head before it is rotated.
  ops::Norm key_norm;
  DropoutSite weight_dropout;
  DropoutSite output_dropout;
};

struct FeedForward {
  Linear expand;
  Linear contract;
  DropoutSite inner_dropout;
  DropoutSite output_dropout;
  kernels::Activation activation = kernels::Activation::kGelu;
};

/// What a block runs on, besides activations.
struct BlockContext {
  data::PackedPtr sequences;
  data::PackedPtr sources;
  ops::Rotation rotation;    ///< Undefined without rotary positions.
  KvCache* cache = nullptr;  ///< In generation. It then stands for the sources too.
  std::size_t layer = 0;
  bool feeds_output = false;  ///< The block is a decoder's last.
  /// If given, as in an `Input`, the block computes only these rows.
  data::PackedPtr pooled;
  at::Tensor rows;
};

/// The lengths of one example, for counting FLOPs.
struct Lengths {
  std::int64_t tokens = 0;
  bool is_pooled = false;  ///< Only one token's output is wanted.
  std::int64_t source_tokens = 0;
  bool source_has_gradient = false;
};

/// A Transformer layer. It takes and gives a Branch, so that each residual sum fuses with the norm
/// that follows it, across layers too.
struct Block {
  bool is_pre_norm = true;   ///< Or else each norm follows its sublayer's residual sum, as in BERT.
  ops::Norm attention_norm;  ///< A stack's first block may do without.
  AttentionLayer attention;
  ops::Norm cross_norm;
  std::optional<AttentionLayer> cross_attention;
  ops::Norm feed_forward_norm;
  FeedForward feed_forward;
  std::size_t rotation = 0;  ///< Which of the stack's rotary frequencies it takes.

  /// `memory` is the encoder's output for the context's sources.
  ops::Branch operator()(const ops::Branch& input, const at::Tensor& memory,
                         const BlockContext& context) const;

  [[nodiscard]] bool can_pool() const { return attention.queries.weight.defined(); }
  [[nodiscard]] bool is_trained() const;

  [[nodiscard]] std::int64_t flops(const Lengths& lengths) const;

  /// What the backward pass keeps for a token.
  [[nodiscard]] std::int64_t activation_bytes(const Keeping& keeping) const;
};

}  // namespace nlptrain::nn
