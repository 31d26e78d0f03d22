#include "nlptrain/nn/blocks.h"

#include "nlptrain/ops/tensors.h"

namespace nlptrain::nn {
namespace {

at::Tensor after_attention(const EncoderBlock& block, const at::Tensor& attended,
                           const at::Tensor& input, const data::PackedPtr& batch) {
  const at::Tensor mixed =
      ops::add_norm(block.attention(attended, input, batch), block.attention_norm).normed;
  return ops::add_norm(block.feed_forward(mixed, mixed, batch), block.output_norm).normed;
}

}  // namespace

at::Tensor EncoderBlock::operator()(const at::Tensor& input, const data::PackedPtr& batch) const {
  const at::Tensor attended = ops::self_attention(
      queries_keys_values(input), attention.between(batch, batch, /*causal=*/false));
  return after_attention(*this, attended, input, batch);
}

at::Tensor EncoderBlock::first_rows(const at::Tensor& input, const data::PackedPtr& batch,
                                    const data::PackedPtr& firsts,
                                    const SplitProjection& projection) const {
  const at::Tensor asking = input.index_select(
      0, ops::index_tensor({batch->offsets.begin(), batch->offsets.end() - 1}, input));
  const at::Tensor attended =
      ops::cross_attention(projection.queries(asking), projection.keys_values(input),
                           attention.between(firsts, batch, /*causal=*/false));
  return after_attention(*this, attended, asking, firsts);
}

ops::Branch PreNormBlock::operator()(const ops::Branch& input, const data::PackedPtr& batch,
                                     const Attend& attend) const {
  ops::Normed stream = ops::add_norm(input, attention_norm);
  stream = ops::add_norm(attention(attend(queries_keys_values(stream.normed)), stream.sum, batch),
                         feed_forward_norm);
  return feed_forward(stream.normed, stream.sum, batch);
}

ops::Branch DecoderBlock::operator()(const ops::Branch& input, const data::PackedPtr& batch,
                                     const Attend& attend_to_self,
                                     const Attend& attend_to_source) const {
  ops::Normed stream = ops::add_norm(input, self_norm);
  stream = ops::add_norm(
      self_attention(attend_to_self(queries_keys_values(stream.normed)), stream.sum, batch),
      cross_norm);
  stream = ops::add_norm(
      cross_attention(attend_to_source(cross_queries(stream.normed)), stream.sum, batch),
      feed_forward_norm);
  return feed_forward(stream.normed, stream.sum, batch);
}

}  // namespace nlptrain::nn
