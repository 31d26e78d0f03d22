#include "nlptrain/nn/prefix_cache.h"

#include "nlptrain/ops/ops.h"

namespace nlptrain::nn {
namespace {

// Attention needs only a batch's offsets.
data::PackedPtr one_sequence(std::int64_t length) {
  return std::make_shared<data::Packed>(data::Packed{.offsets = {0, length}});
}

}  // namespace

at::Tensor PrefixCache::attend(std::size_t layer, const at::Tensor& projected, std::int64_t heads) {
  const std::int64_t tokens = projected.size(0);
  const std::int64_t width = projected.size(1) / 3;
  if (layer == layers_.size()) layers_.push_back(projected.new_empty({capacity_, 2 * width}));
  const at::Tensor seen = layers_[layer].narrow(0, 0, length_ + tokens);
  seen.narrow(0, length_, tokens).copy_(projected.narrow(1, width, 2 * width));
  return ops::cross_attention(projected.narrow(1, 0, width), seen,
                              {.queries = one_sequence(tokens),
                               .keys = one_sequence(length_ + tokens),
                               .heads = heads,
                               .causal = length_ == 0});
}

}  // namespace nlptrain::nn
