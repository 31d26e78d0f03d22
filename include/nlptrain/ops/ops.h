#pragma once

#include <ATen/core/Tensor.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "nlptrain/data/packed.h"
#include "nlptrain/kernels/activation.h"
#include "nlptrain/kernels/dropout.h"

/// Differentiable operations on packed activations, [tokens, width].
///
/// Each is defined by its namesake in reference.h, which also serves CPU tensors that are not
/// float32. On a GPU, results may have 16 bits, though parameters and losses never do. Weights and
/// biases must be leaves: the fused versions add their gradients straight into `.grad()`.
namespace nlptrain::ops {

/// Dropout at one place in a model. It is off for a batch that has no keys.
class Dropout {
 public:
  Dropout() = default;
  Dropout(float rate, RandomKey site, data::PackedPtr batch)
      : rate_(rate), site_(site), batch_(std::move(batch)) {}

  [[nodiscard]] kernels::Dropout mask() const {
    if (!batch_ || batch_->keys.empty()) return {};
    return {rate_, site_.bits(), batch_->keys.data()};
  }
  [[nodiscard]] const data::PackedPtr& batch() const { return batch_; }

 private:
  float rate_ = 0;
  RandomKey site_;
  data::PackedPtr batch_;
};

at::Tensor dropout(const at::Tensor& input, const Dropout& dropout);

/// Rows `ids` of `table`. A 16-bit table gives float32. Row `padding` gets no gradient from here.
at::Tensor embedding(const at::Tensor& table, const at::Tensor& ids,
                     std::optional<std::int64_t> padding = {});

/// input weight' + bias, with `weight` as [outputs, inputs]. The bias is optional.
at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias = {});

/// LoRA's term of a projection. Each adapted block of outputs gets scale * input down' up', with
/// its own `rank` rows of `down`.
struct LowRank {
  struct Block {
    std::int64_t first_output = 0;
    at::Tensor up;  ///< [outputs, rank]
  };
  at::Tensor down;  ///< [blocks * rank, inputs]
  std::vector<Block> blocks;
  double scale = 1;
};

/// `linear` plus the low-rank term of dropout(input). The blocks share that mask.
at::Tensor adapted_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                          const LowRank& term, const Dropout& dropout);

/// `linear` for a model's output layer, which outside training is float32.
at::Tensor logits(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias = {});

/// dropout(form(input + bias)). The bias is optional.
at::Tensor activate(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                    kernels::Activation form = kernels::Activation::kGelu);

/// The end of a sublayer, residual + dropout(input + bias), left for the next norm to work out.
struct Branch {
  at::Tensor input;
  at::Tensor bias;      ///< Optional.
  at::Tensor residual;  ///< Optional.
  Dropout dropout;
};

struct Norm {
  at::Tensor gain;
  at::Tensor shift;  ///< Optional.
  double epsilon = 0;
  bool centres = true;  ///< If not, rows are divided by their root mean square, mean and all.
};

struct Normed {
  at::Tensor sum;  ///< Before the norm: a pre-norm layer's residual.
  at::Tensor normed;
};

Normed add_norm(const Branch& branch, const Norm& norm);

/// The norm before an output layer, whose result outside training is float32 too.
at::Tensor final_norm(const Branch& branch, const Norm& norm);

/// The angles of rotary position embeddings, each as [tokens, head size / 2] in float32.
struct Rotation {
  at::Tensor cosines;
  at::Tensor sines;

  static Rotation at_positions(const at::Tensor& positions, const at::Tensor& frequencies) {
    const at::Tensor angles = positions.to(at::kFloat).unsqueeze(1).mul(frequencies);
    return {angles.cos(), angles.sin()};
  }
};

/// Turns the first `heads` heads of each row, pairing the two halves of a head as Llama does.
at::Tensor rotate(const at::Tensor& projected, const Rotation& rotation, std::int64_t heads);

/// T5's term of an attention score, which depends on how far the key is from the query. Near
/// distances have a bucket each, and those up to `reach` share buckets that grow ever wider.
struct RelativeBias {
  at::Tensor table;  ///< [buckets, heads]; undefined for no bias.
  std::int64_t reach = 0;
};

/// The shape and the masks of an attention layer.
struct AttentionSpec {
  std::int64_t heads = 1;
  std::int64_t head_size = 1;
  std::int64_t kv_heads = heads;  ///< Fewer in grouped-query attention, where it divides `heads`.
  bool causal = false;
  std::int64_t window = 0;  ///< A query sees keys that are less than this far away; 0 for all.
  bool scales = true;       ///< Scores are divided by the root of the head size.
  RelativeBias bias;        ///< Added before that.

  /// Of the queries, and of the result.
  [[nodiscard]] std::int64_t width() const { return heads * head_size; }
  /// Of the keys and values side by side.
  [[nodiscard]] std::int64_t kv_width() const { return 2 * kv_heads * head_size; }
  [[nodiscard]] float scale() const {
    return scales ? 1 / std::sqrt(static_cast<float>(head_size)) : 1;
  }
};

/// An attention layer on a batch: sequence s of `queries` sees sequence s of `keys`.
struct Attention : AttentionSpec {
  data::PackedPtr queries;
  data::PackedPtr keys;
  Dropout dropout;  ///< On the weights, keyed by the query.
};

/// `projected` is [tokens, width + kv_width]: queries, keys and values side by side.
at::Tensor self_attention(const at::Tensor& projected, const Attention& attention);

/// `keys_values` is [other tokens, kv_width].
at::Tensor cross_attention(const at::Tensor& queries, const at::Tensor& keys_values,
                           const Attention& attention);

struct VocabularyLoss {
  /// On a GPU, the label of a row that has no loss.
  static constexpr std::int64_t kNoLabel = -1;

  at::Tensor weight;  ///< [classes, width]
  at::Tensor bias;    ///< Optional.
  at::Tensor labels;  ///< [rows], each below `classes`.
  double smoothing = 0;
  double scale = 1;
  at::Tensor loss_scale;  ///< On a GPU, the one that `ops::backward` will be given, if any.
  std::optional<std::int64_t> chunk_rows;  ///< The most rows that have logits at once.

  /// Equal chunks: each passes over the whole weight, which a short last one would not repay.
  [[nodiscard]] std::int64_t rows_per_chunk(std::int64_t usual_limit) const;
};

/// `scale` times the summed cross-entropy of the logits hidden weight' + bias.
///
/// No logits are kept, so gradients are worked out at once, and those of weight and bias are added
/// during this call. Hence run `ops::backward` on the result as it is, or on a sum with other
/// losses: any other use is an Error. Outside training the logits are float32.
at::Tensor vocabulary_loss(const at::Tensor& hidden, const VocabularyLoss& loss);

}  // namespace nlptrain::ops
