#include "nlptrain/ops/reference.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/ones.h>

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/silu.h>
#include <cmath>
#include <limits>

#include "nlptrain/ops/offset_bias.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops::reference {
namespace {

at::Tensor masked(const at::Tensor& matrix, const kernels::Dropout& mask) {
  if (!mask.active()) return matrix;
  const at::Tensor factors = at::empty(matrix.sizes(), at::kFloat);
  auto factor = floats_of(factors).begin();
  for (std::int64_t row = 0; row < matrix.size(0); ++row) {
    const RandomKey key = mask.key(row);
    for (std::int64_t column = 0; column < matrix.size(1); ++column) {
      *factor++ = key.draw(column) < mask.threshold() ? 0 : mask.scale();
    }
  }
  return matrix.mul(factors.to(matrix.options()));
}

at::Tensor plus(const at::Tensor& input, const at::Tensor& optional) {
  return optional.defined() ? input.add(optional) : input;
}

at::Tensor unseen(const at::Tensor& scores, const AttentionSpec& spec) {
  at::Tensor seen = at::ones(scores.sizes(), scores.options().dtype(at::kBool));
  if (spec.causal) seen = seen.tril();
  if (spec.window > 0) seen = seen.tril(spec.window - 1).triu(1 - spec.window);
  return seen.logical_not();
}

// Of one head's scores, [queries, keys].
at::Tensor biased(const at::Tensor& scores, const Attention& attention, std::int64_t head) {
  if (!attention.bias.table.defined()) return scores;
  std::vector<std::int64_t> buckets;
  for (std::int64_t query = 0; query < scores.size(0); ++query) {
    for (std::int64_t key = 0; key < scores.size(1); ++key)
      buckets.push_back(bucket_of(key - query, attention.bias, attention.causal));
  }
  return scores.add(attention.bias.table.select(1, head)
                        .index_select(0, index_tensor(buckets, scores))
                        .view_as(scores));
}

}  // namespace

at::Tensor dropout(const at::Tensor& input, const Dropout& dropout) {
  return masked(input, dropout.mask());
}

at::Tensor embedding(const at::Tensor& table, const at::Tensor& ids) {
  return table.index_select(0, ids);
}

at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  return at::linear(input, weight, bias);
}

at::Tensor adapted_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                          const LowRank& term, const Dropout& dropout) {
  at::Tensor output = at::linear(input, weight, bias);
  const std::vector<at::Tensor> downs = term.down.chunk(std::ssize(term.blocks));
  for (std::size_t i = 0; i < downs.size(); ++i) {
    const auto& [first, up] = term.blocks[i];
    const at::Tensor own = at::linear(at::linear(masked(input, dropout.mask()), downs[i]), up);
    output = output.add(at::constant_pad_nd(own, {first, output.size(1) - first - up.size(0)}),
                        term.scale);
  }
  return output;
}

at::Tensor rotate(const at::Tensor& projected, const Rotation& rotation, std::int64_t heads) {
  const std::int64_t half = rotation.cosines.size(1);
  const at::Tensor pairs = projected.slice(1, 0, heads * 2 * half).unflatten(1, {heads, 2 * half});
  const at::Tensor first = pairs.slice(2, 0, half);
  const at::Tensor second = pairs.slice(2, half);
  const at::Tensor cosines = rotation.cosines.unsqueeze(1);
  const at::Tensor sines = rotation.sines.unsqueeze(1);
  const at::Tensor turned = at::cat(
      {first.mul(cosines).sub(second.mul(sines)), first.mul(sines).add(second.mul(cosines))}, 2);
  return at::cat({turned.flatten(1), projected.slice(1, heads * 2 * half)}, 1);
}

at::Tensor activate(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                    kernels::Activation form) {
  using enum kernels::Activation;
  const auto plain = [own = ungated(form)](const at::Tensor& x) {
    if (own == kRelu) return x.relu();
    return own == kSilu ? at::silu(x) : at::gelu(x, own == kTanhGelu ? "tanh" : "none");
  };
  const at::Tensor x = plus(input, bias);
  if (kernels::inputs_per_output(form) == 1) return masked(plain(x), dropout.mask());
  const std::vector<at::Tensor> halves = x.chunk(2, 1);
  return masked(plain(halves[0]).mul(halves[1]), dropout.mask());
}

Normed add_norm(const Branch& branch, const Norm& norm) {
  const at::Tensor sum =
      plus(masked(plus(branch.input, branch.bias), branch.dropout.mask()), branch.residual);
  if (norm.centres)
    return {sum, at::layer_norm(sum, {sum.size(1)}, norm.gain, norm.shift, norm.epsilon)};
  const at::Tensor unit = sum.mul(sum.square().mean(1, true).add(norm.epsilon).rsqrt());
  return {sum, plus(unit.mul(norm.gain), norm.shift)};
}

at::Tensor self_attention(const at::Tensor& projected, const Attention& attention) {
  return reference::cross_attention(projected.slice(1, 0, attention.width()),
                                    projected.slice(1, attention.width()), attention);
}

at::Tensor cross_attention(const at::Tensor& queries, const at::Tensor& keys_values,
                           const Attention& attention) {
  const std::int64_t size = attention.head_size;
  std::vector<at::Tensor> sequences{queries.narrow(0, 0, 0)};
  for (std::int64_t s = 0; s < attention.queries->sequences(); ++s) {
    const std::int64_t first = attention.queries->offsets[s];
    const at::Tensor asking = queries.narrow(0, first, attention.queries->length(s));
    const at::Tensor seen =
        keys_values.narrow(0, attention.keys->offsets[s], attention.keys->length(s));
    std::vector<at::Tensor> heads;
    for (std::int64_t head = 0; head < attention.heads; ++head) {
      const std::int64_t shared = head / (attention.heads / attention.kv_heads);
      const at::Tensor keys = seen.narrow(1, shared * size, size);
      const at::Tensor values = seen.narrow(1, (attention.kv_heads + shared) * size, size);
      at::Tensor scores = biased(asking.narrow(1, head * size, size).mm(keys.t()), attention, head);
      if (attention.scales) scores = scores.div(std::sqrt(size));
      scores =
          scores.masked_fill(unseen(scores, attention), -std::numeric_limits<double>::infinity());
      const at::Tensor weights =
          masked(scores.softmax(1), attention.dropout.mask().for_head(head, first));
      heads.push_back(weights.mm(values));
    }
    sequences.push_back(at::cat(heads, 1));
  }
  return at::cat(sequences, 0);
}

at::Tensor vocabulary_loss(const at::Tensor& hidden, const VocabularyLoss& loss) {
  constexpr std::int64_t kNoIgnoredLabel = -100;
  return at::cross_entropy_loss(at::linear(hidden, loss.weight, loss.bias), loss.labels, {},
                                at::Reduction::Sum, kNoIgnoredLabel, loss.smoothing)
      .mul(loss.scale);
}

}  // namespace nlptrain::ops::reference
