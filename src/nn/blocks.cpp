#include "nlptrain/nn/blocks.h"

namespace nlptrain::nn {

at::Tensor EncoderBlock::operator()(const at::Tensor& input, const data::PackedPtr& batch) const {
  const at::Tensor attended = ops::self_attention(
      queries_keys_values(input), attention.between(batch, batch, /*causal=*/false));
  const at::Tensor mixed = ops::add_norm(attention(attended, input, batch), attention_norm).normed;
  return ops::add_norm(feed_forward(mixed, mixed, batch), output_norm).normed;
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
