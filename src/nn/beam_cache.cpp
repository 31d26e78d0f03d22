#include "nlptrain/nn/beam_cache.h"

#include <ATen/ops/cat.h>

#include <algorithm>
#include <limits>

#include "nlptrain/ops/cached_attention.h"
#include "nlptrain/ops/offset_bias.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::nn {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

}  // namespace

BeamCache::BeamCache(const std::vector<at::Tensor>& source_keys_values, const data::Packed& source,
                     const AttentionOutput& self_attention, std::int64_t beams)
    : heads_(self_attention.heads),
      scales_(self_attention.scales),
      bias_(self_attention.bias),
      beams_(beams) {
  const std::int64_t together = source_keys_values.front().is_cpu() ? 1 : source.sequences();
  for (std::int64_t first = 0; first < source.sequences(); first += together)
    groups_.push_back(
        make_group(source_keys_values, std::span(source.offsets).subspan(first, together + 1)));
}

BeamCache::Group BeamCache::make_group(const std::vector<at::Tensor>& source_keys_values,
                                       std::span<const std::int64_t> offsets) const {
  const at::Tensor& like = source_keys_values.front();
  const std::int64_t documents = std::ssize(offsets) - 1;
  std::int64_t longest = 0;
  for (std::int64_t d = 0; d < documents; ++d)
    longest = std::max(longest, offsets[d + 1] - offsets[d]);
  Group group{.ancestry = like.new_empty({documents * beams_, 0})};
  if (documents > 1) group.padding = like.new_zeros({documents, 1, 1, longest});
  std::vector<std::int64_t> tokens;
  for (std::int64_t d = 0; d < documents; ++d) {
    for (std::int64_t position = 0; position < longest; ++position)
      tokens.push_back(std::min(offsets[d] + position, offsets[d + 1] - 1));
    if (documents > 1) group.padding[d].slice(2, offsets[d + 1] - offsets[d]).fill_(kHidden);
  }
  const at::Tensor padded = ops::index_tensor(tokens, like);
  for (const at::Tensor& layer : source_keys_values) {
    group.source.push_back(by_head(layer.index_select(0, padded), documents).contiguous());
    group.produced.push_back(
        by_head(layer.new_empty({group.rows(), layer.size(1)}), documents).contiguous());
  }
  return group;
}

void BeamCache::advance(const std::vector<std::int64_t>& parents) {
  std::vector<Group> live;
  auto parent = parents.begin();
  std::int64_t first_row = 0;
  for (Group& group : groups_) {
    std::vector<std::int64_t> own;
    for (; parent != parents.end() && *parent < first_row + group.rows(); ++parent)
      own.push_back(*parent - first_row);
    first_row += group.rows();
    if (!own.empty()) continue_rows(live.emplace_back(std::move(group)), own);
  }
  groups_ = std::move(live);
  ++steps_;
  if (!bias_.table.defined()) return;
  const at::Tensor by_offset = ops::OffsetBias(bias_, /*causal=*/true, position()).values();
  entry_bias_ = by_offset.narrow(1, 0, steps_)
                    .unsqueeze(2)
                    .expand({-1, -1, beams_})
                    .reshape({heads_, 1, -1})
                    .contiguous();
}

void BeamCache::continue_rows(Group& group, const std::vector<std::int64_t>& parents) const {
  if (std::ssize(parents) < group.rows()) {
    std::vector<std::int64_t> documents;
    for (std::size_t row = 0; row < parents.size(); row += beams_)
      documents.push_back(parents[row] / beams_);
    const at::Tensor kept = ops::index_tensor(documents, group.ancestry);
    for (at::Tensor& layer : group.source) layer = layer.index_select(1, kept);
    for (at::Tensor& layer : group.produced) layer = layer.index_select(1, kept);
    group.padding = group.padding.index_select(0, kept);
  }
  const at::Tensor inherited =
      group.ancestry.index_select(0, ops::index_tensor(parents, group.ancestry));
  const at::Tensor own =
      inherited.new_full({std::ssize(parents) / beams_, beams_, beams_}, kHidden);
  own.diagonal(0, 1, 2).zero_();
  group.ancestry = at::cat({inherited, own.flatten(0, 1)}, 1);
  for (at::Tensor& layer : group.produced) {
    if (layer.size(3) < group.ancestry.size(1)) layer = at::cat({layer, layer}, 3);
  }
}

at::Tensor BeamCache::attend_to_self(std::size_t layer, const at::Tensor& projected) {
  const std::int64_t width = projected.size(1) / 3;
  const at::Tensor keys_values = projected.narrow(1, width, 2 * width);
  ops::CachedAttention attention{.beams = beams_, .scales = scales_, .bias = entry_bias_};
  std::int64_t first_row = 0;
  for (const Group& group : groups_) {
    const std::int64_t documents = group.rows() / beams_;
    const at::Tensor produced = group.produced[layer].narrow(3, 0, steps_ * beams_);
    produced.narrow(3, position() * beams_, beams_)
        .copy_(by_head(keys_values.narrow(0, first_row, group.rows()), documents));
    attention.groups.push_back({produced, group.ancestry.view({documents, 1, beams_, -1})});
    first_row += group.rows();
  }
  return ops::cached_attention(projected.narrow(1, 0, width), attention);
}

at::Tensor BeamCache::attend_to_source(std::size_t layer, const at::Tensor& queries) const {
  ops::CachedAttention attention{.beams = beams_, .scales = scales_};
  for (const Group& group : groups_)
    attention.groups.push_back({group.source[layer], group.padding});
  return ops::cached_attention(queries, attention);
}

at::Tensor BeamCache::by_head(const at::Tensor& keys_values, std::int64_t documents) const {
  return keys_values.view({documents, keys_values.size(0) / documents, 2, heads_, -1})
      .permute({2, 0, 3, 1, 4});
}

}  // namespace nlptrain::nn
