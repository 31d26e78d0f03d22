#include "nlptrain/nn/block.h"

namespace nlptrain::nn {
namespace {

// `work` goes from the sublayer's input and its residual to their branch.
template <class Work>
ops::Branch sublayer(const Block& block, const ops::Norm& norm, const ops::Branch& stream,
                     const Work& work) {
  if (!block.is_pre_norm)
    return {.input = ops::add_norm(work(stream.input, stream.input), norm).normed};
  const ops::Normed normed = ops::add_norm(stream, norm);
  return work(normed.normed, normed.sum);
}

at::Tensor attend_to_other(const AttentionLayer& layer, const at::Tensor& asking,
                           const data::PackedPtr& queries, const at::Tensor& seen,
                           const data::PackedPtr& keys) {
  const at::Tensor projected = layer.queries(asking);
  return ops::cross_attention(projected, layer.keys_values(seen),
                              {layer.spec, queries, keys, layer.weight_dropout.on(queries)});
}

ops::Branch attend_to_self(const AttentionLayer& layer, const at::Tensor& input,
                           const at::Tensor& residual, const BlockContext& context) {
  const data::PackedPtr& batch = context.sequences;
  if (context.pooled) {
    const at::Tensor asking = input.index_select(0, context.rows);
    return layer.output.branch(
        attend_to_other(layer, asking, context.pooled, input, batch),
        residual.is_same(input) ? asking : residual.index_select(0, context.rows),
        layer.output_dropout.on(context.pooled));
  }
  const at::Tensor attended =
      context.cache != nullptr
          ? context.cache->attend_to_self(context.layer, layer.spec,
                                          layer.queries_keys_values(input))
          : ops::self_attention(layer.queries_keys_values(input),
                                {layer.spec, batch, batch, layer.weight_dropout.on(batch)});
  return layer.output.branch(attended, residual, layer.output_dropout.on(batch));
}

// Of a query and a key that it may see.
std::int64_t visible_pairs(const ops::AttentionSpec& spec, std::int64_t tokens) {
  const std::int64_t reach = spec.window > 0 ? std::min(spec.window, tokens) : tokens;
  const std::int64_t backwards = reach * (reach + 1) / 2 + (tokens - reach) * reach;
  return spec.causal ? backwards : 2 * backwards - tokens;
}

}  // namespace

ops::Branch Block::operator()(const ops::Branch& input, const at::Tensor& memory,
                              const BlockContext& context) const {
  const data::PackedPtr& batch = context.pooled ? context.pooled : context.sequences;
  ops::Branch stream = sublayer(*this, attention_norm, input,
                                [&](const at::Tensor& normed, const at::Tensor& residual) {
                                  return attend_to_self(attention, normed, residual, context);
                                });
  if (cross_attention) {
    const AttentionLayer& cross = *cross_attention;
    stream = sublayer(
        *this, cross_norm, stream, [&](const at::Tensor& normed, const at::Tensor& residual) {
          const at::Tensor attended =
              context.cache != nullptr
                  ? context.cache->attend_to_source(context.layer, cross.spec,
                                                    cross.queries(normed))
                  : attend_to_other(cross, normed, batch, memory, context.sources);
          return cross.output.branch(attended, residual, cross.output_dropout.on(batch));
        });
  }
  return sublayer(
      *this, feed_forward_norm, stream, [&](const at::Tensor& normed, const at::Tensor& residual) {
        const FeedForward& layer = feed_forward;
        return layer.contract.branch(
            layer.expand.activated(normed, layer.activation, layer.inner_dropout.on(batch)),
            residual, layer.output_dropout.on(batch));
      });
}

std::int64_t Block::flops(const Lengths& lengths) const {
  const bool trained = is_trained();
  const std::int64_t tokens = lengths.tokens;
  const std::int64_t rows = lengths.is_pooled ? 1 : tokens;
  // The scores and the weighted sums, then the projection.
  const auto attending = [&](const AttentionLayer& layer, std::int64_t pairs) {
    return 4 * pairs * layer.spec.width() * (trained ? 3 : 1) + layer.output.flops(rows, trained);
  };
  std::int64_t total =
      feed_forward.expand.flops(rows, trained) + feed_forward.contract.flops(rows, trained);
  if (lengths.is_pooled) {
    total += attention.queries.flops(rows, trained) + attention.keys_values.flops(tokens, trained) +
             attending(attention, tokens);
  } else {
    total += attention.queries_keys_values.flops(tokens, trained) +
             attending(attention, visible_pairs(attention.spec, tokens));
  }
  if (!cross_attention) return total;
  return total + cross_attention->queries.flops(rows, trained) +
         cross_attention->keys_values.flops(lengths.source_tokens, lengths.source_has_gradient) +
         attending(*cross_attention, rows * lengths.source_tokens);
}

// Each sublayer keeps its norm's input and output, and both sides of its attention or activation.
std::int64_t Block::activations_per_token() const {
  const std::int64_t width = attention_norm.gain.numel();
  return 4 * width + 2 * attention.spec.width() + attention.spec.kv_width() +
         feed_forward.expand.weight.size(0) + feed_forward.contract.weight.size(1) +
         (cross_attention ? 2 * width + 2 * cross_attention->spec.width() : 0);
}

}  // namespace nlptrain::nn
