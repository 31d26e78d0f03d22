#include "nlptrain/nn/block.h"
#include <ATen/ops/cat.h>
#include <algorithm>
#include <array>
#include "nlptrain/ops/recompute.h"

namespace nlptrain::nn {
namespace {

// Such a block keeps the most for the backward pass, so what is cheap to make again is not kept.
bool is_gated(const Block& block) {
  return kernels::inputs_per_output(block.feed_forward.activation) > 1;
}

// `work` goes from the sublayer's input and its residual to their branch.
template <class Work>
ops::Branch sublayer(const Block& block, const ops::Norm& norm, const ops::Branch& stream,
                     const Work& work, bool feeds_output = false) {
  if (!block.is_pre_norm) {
    const ops::Branch sum = work(stream.input, stream.input);
    return {.input = feeds_output ? ops::final_norm(sum, norm) : ops::add_norm(sum, norm).normed};
  }
  if (!norm.gain.defined()) {
    const at::Tensor embedded = ops::dropout(stream.input, stream.dropout);
    return work(embedded, embedded);
  }
  const ops::Normed normed = ops::add_norm(stream, norm);
  if (!is_gated(block)) return work(normed.normed, normed.sum);
  const ops::Remade remade(normed.normed, [sum = normed.sum, norm] {
    return ops::add_norm({.input = sum}, norm).normed;
  });
  return work(normed.normed, normed.sum);
}

ops::Branch feed(const Block& block, const at::Tensor& input, const at::Tensor& residual,
                 const data::PackedPtr& batch) {
  const FeedForward& layer = block.feed_forward;
  const auto contracted = [&](const at::Tensor& inner) {
    return layer.contract.branch(inner, residual, layer.output_dropout.on(batch));
  };
  const ops::Dropout dropout = layer.inner_dropout.on(batch);
  if (!is_gated(block)) return contracted(layer.expand.activated(input, layer.activation, dropout));
  const auto gate = [both = layer.expand(input, batch), dropout, form = layer.activation] {
    return ops::activate(both, {}, dropout, form);
  };
  const at::Tensor inner = gate();
  const ops::Remade remade(inner, gate);
  return contracted(inner);
}

at::Tensor attend_to_other(const AttentionLayer& layer, const at::Tensor& asking,
                           const data::PackedPtr& queries, const at::Tensor& seen,
                           const data::PackedPtr& keys) {
  const at::Tensor projected = layer.queries(asking, queries);
  return ops::cross_attention(projected, layer.keys_values(seen, keys),
                              {layer.spec, queries, keys, layer.weight_dropout.on(queries)});
}

// Queries, keys and values side by side.
at::Tensor project(const AttentionLayer& layer, const at::Tensor& input,
                   const BlockContext& context) {
  const ops::AttentionSpec& spec = layer.spec;
  at::Tensor projected = layer.queries_keys_values(input, context.sequences);
  if (layer.query_norm.gain.defined()) {
    const auto normed = [&](const at::Tensor& heads, const ops::Norm& norm) {
      return ops::add_norm({.input = heads.unflatten(1, {-1, spec.head_size}).flatten(0, 1)}, norm)
          .normed.view(heads.sizes());
    };
    const auto parts =
        projected.split_with_sizes({spec.width(), spec.kv_width() / 2, spec.kv_width() / 2}, 1);
    projected = at::cat(
        {normed(parts[0], layer.query_norm), normed(parts[1], layer.key_norm), parts[2]}, 1);
  }
  if (!context.rotation.cosines.defined()) return projected;
  return ops::rotate(projected, context.rotation, spec.heads + spec.kv_heads);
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
          ? context.cache->attend_to_self(context.layer, layer.spec, project(layer, input, context))
          : ops::self_attention(project(layer, input, context),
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
      *this, feed_forward_norm, stream,
      [&](const at::Tensor& normed, const at::Tensor& residual) {
        return feed(*this, normed, residual, batch);
      },
      context.feeds_output);
}

bool Block::is_trained() const {
  const auto learns = [](const Linear* layer) {
    return layer->weight.requires_grad() || layer->is_adapted();
  };
  if (std::ranges::any_of(std::array{&attention.queries_keys_values, &attention.output,
                                     &feed_forward.expand, &feed_forward.contract},
                          learns))
    return true;
  return cross_attention &&
         std::ranges::any_of(std::array{&cross_attention->queries, &cross_attention->keys_values,
                                        &cross_attention->output},
                             learns);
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
std::int64_t Block::activation_bytes(const Keeping& keeping) const {
  const std::int64_t sums = (cross_attention ? 3 : 2) * feed_forward_norm.gain.numel();
  std::int64_t elements = 2 * attention.spec.width() + attention.spec.kv_width() +
                          feed_forward.expand.weight.size(0) +
                          (cross_attention ? 2 * cross_attention->spec.width() : 0);
  // An adapter holds on to its input.
  if (!keeping.remakes || !is_gated(*this) || feed_forward.expand.is_adapted())
    elements += sums + feed_forward.contract.weight.size(1);
  return sums * kFloatBytes + elements * keeping.element_bytes;
}

}  // namespace nlptrain::nn
