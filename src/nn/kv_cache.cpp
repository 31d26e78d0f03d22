#include "nlptrain/nn/kv_cache.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/cat.h>

#include <algorithm>
#include <limits>

#include "nlptrain/ops/offset_bias.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::nn {
namespace {

// A step makes thousands of views, which autograd would track even without gradients.
using WithoutHistory = at::AutoDispatchBelowADInplaceOrView;

constexpr float kHidden = -std::numeric_limits<float>::infinity();

at::Tensor by_head(const at::Tensor& keys_values, std::int64_t documents,
                   const ops::AttentionSpec& spec) {
  return keys_values.view({documents, -1, 2, spec.kv_heads, spec.head_size})
      .permute({2, 0, 3, 1, 4});
}

}  // namespace

KvCache::KvCache(const std::vector<at::Tensor>& source_keys_values, const data::Packed& sources,
                 const ops::AttentionSpec& cross_attention, std::int64_t beams)
    : beams_(beams) {
  const std::int64_t together = source_keys_values.front().is_cpu() ? 1 : sources.sequences();
  for (std::int64_t first = 0; first < sources.sequences(); first += together)
    groups_.push_back(make_group(source_keys_values,
                                 std::span(sources.offsets).subspan(first, together + 1),
                                 cross_attention));
}

KvCache::Group KvCache::make_group(const std::vector<at::Tensor>& source_keys_values,
                                   std::span<const std::int64_t> offsets,
                                   const ops::AttentionSpec& spec) const {
  const at::Tensor& like = source_keys_values.front();
  const std::int64_t documents = std::ssize(offsets) - 1;
  std::int64_t longest = 0;
  for (std::int64_t d = 0; d < documents; ++d)
    longest = std::max(longest, offsets[d + 1] - offsets[d]);

  Group group{.documents = documents};
  if (beams_ > 1) group.ancestry = like.new_empty({documents * beams_, 0});
  if (documents > 1) group.padding = like.new_zeros({documents, 1, 1, longest});
  std::vector<std::int64_t> tokens;
  for (std::int64_t d = 0; d < documents; ++d) {
    for (std::int64_t position = 0; position < longest; ++position)
      tokens.push_back(std::min(offsets[d] + position, offsets[d + 1] - 1));
    if (documents > 1) group.padding[d].slice(2, offsets[d + 1] - offsets[d]).fill_(kHidden);
  }
  const at::Tensor padded = ops::index_tensor(tokens, like);
  for (const at::Tensor& layer : source_keys_values)
    group.source.push_back(by_head(layer.index_select(0, padded), documents, spec).contiguous());
  return group;
}

std::int64_t KvCache::documents() const {
  std::int64_t count = 0;
  for (const Group& group : groups_) count += group.documents;
  return count;
}

void KvCache::admit(KvCache& waiting, std::int64_t count) {
  beams_ = waiting.beams_;
  auto group = waiting.groups_.begin();
  for (; count > 0; ++group) count -= groups_.emplace_back(std::move(*group)).documents;
  waiting.groups_.erase(waiting.groups_.begin(), group);
}

void KvCache::advance(const std::vector<std::int64_t>& parents, const data::Packed& tokens,
                      const at::Tensor& device_parents) {
  const WithoutHistory quick;
  std::vector<Group> live;
  auto parent = parents.begin();
  std::int64_t first_row = 0;
  for (Group& group : groups_) {
    const std::int64_t new_row = parent - parents.begin();
    const std::int64_t end_row = first_row + group.documents * beams_;
    std::vector<std::int64_t> own;
    for (; parent != parents.end() && *parent < end_row; ++parent)
      own.push_back(*parent - first_row);
    first_row = end_row;
    if (own.empty()) continue;
    group.position = tokens.positions[tokens.offsets[new_row]];
    group.tokens = tokens.length(new_row);
    continue_rows(live.emplace_back(std::move(group)), own, device_parents);
  }
  groups_ = std::move(live);
  bias_table_.reset();
}

void KvCache::continue_rows(Group& group, const std::vector<std::int64_t>& parents,
                            const at::Tensor& device_parents) const {
  if (std::ssize(parents) < group.documents * beams_) {
    std::vector<std::int64_t> documents;
    for (std::size_t row = 0; row < parents.size(); row += beams_)
      documents.push_back(parents[row] / beams_);
    const at::Tensor kept = ops::index_tensor(documents, group.padding);
    for (at::Tensor& layer : group.source) layer = layer.index_select(1, kept);
    for (at::Tensor& layer : group.produced) layer = layer.index_select(1, kept);
    group.padding = group.padding.index_select(0, kept);
    group.documents = std::ssize(documents);
  }
  if (beams_ == 1) return;
  const at::Tensor inherited = group.ancestry.index_select(
      0, device_parents.defined() ? device_parents : ops::index_tensor(parents, group.ancestry));
  const at::Tensor own = inherited.new_full({group.documents, beams_, beams_}, kHidden);
  own.diagonal(0, 1, 2).zero_();
  group.ancestry = at::cat({inherited, own.flatten(0, 1)}, 1);
}

void KvCache::store(Group& group, std::size_t layer, const at::Tensor& by_head) const {
  constexpr std::int64_t kLeastSpareSteps = 16;
  if (layer == group.produced.size()) group.produced.push_back(by_head.narrow(3, 0, 0));
  at::Tensor& produced = group.produced[layer];
  const std::int64_t kept = group.position * beams_;
  const std::int64_t needed = kept + by_head.size(3);
  if (produced.size(3) < needed) {
    std::vector<std::int64_t> shape = by_head.sizes().vec();
    shape[3] = needed + std::max(needed / 4, kLeastSpareSteps * beams_);
    const at::Tensor larger = by_head.new_empty(shape);
    larger.narrow(3, 0, kept).copy_(produced.narrow(3, 0, kept));
    produced = larger;
  }
  produced.slice(3, kept, needed).copy_(by_head);
}

ops::CachedKeys KvCache::visible(const Group& group, std::size_t layer,
                                 const ops::AttentionSpec& spec) const {
  const std::int64_t first = group.first_visible(spec) * beams_;
  ops::CachedKeys keys{group.produced[layer].slice(3, first, (group.position + 1) * beams_)};
  if (beams_ > 1) keys.mask = group.ancestry.view({group.documents, 1, beams_, -1}).slice(3, first);
  return keys;
}

at::Tensor KvCache::entry_bias(const ops::AttentionSpec& spec) {
  if (!spec.bias.table.defined()) return {};
  if (!bias_table_.is_same(spec.bias.table)) {
    const std::int64_t furthest = std::ranges::max_element(groups_, {}, &Group::position)->position;
    bias_table_ = spec.bias.table;
    entry_bias_ = ops::OffsetBias(spec.bias, /*causal=*/true, furthest)
                      .values()
                      .narrow(1, 0, furthest + 1)
                      .unsqueeze(2)
                      .expand({-1, -1, beams_})
                      .reshape({spec.heads, 1, -1})
                      .contiguous();
  }
  return entry_bias_;
}

at::Tensor KvCache::attend_to_self(std::size_t layer, const ops::AttentionSpec& spec,
                                   const at::Tensor& projected) {
  const WithoutHistory quick;
  std::vector<at::Tensor> attended;
  // Neighbours that read one token each are attended for in one call.
  ops::CachedAttention waiting{.beams = beams_, .scales = spec.scales, .bias = entry_bias(spec)};
  std::int64_t first_waiting = 0;
  std::int64_t row = 0;
  const auto attend_for_waiting = [&] {
    if (waiting.groups.empty()) return;
    attended.push_back(ops::cached_attention(
        projected.slice(0, first_waiting, row).slice(1, 0, spec.width()), waiting));
    waiting.groups.clear();
  };
  for (Group& group : groups_) {
    const at::Tensor own = projected.narrow(0, row, group.documents * beams_ * group.tokens);
    store(group, layer, by_head(own.slice(1, spec.width()), group.documents, spec));
    if (group.tokens == 1) {
      waiting.groups.push_back(visible(group, layer, spec));
    } else {
      attend_for_waiting();
      const auto prompt =
          std::make_shared<data::Packed>(data::Packed{.offsets = {0, group.tokens}});
      attended.push_back(ops::self_attention(own, {spec, prompt, prompt}));
      first_waiting = row + own.size(0);
    }
    row += own.size(0);
  }
  attend_for_waiting();
  return attended.size() == 1 ? attended.front() : at::cat(attended, 0);
}

at::Tensor KvCache::attend_to_source(std::size_t layer, const ops::AttentionSpec& spec,
                                     const at::Tensor& queries) const {
  ops::CachedAttention attention{.beams = beams_, .scales = spec.scales};
  for (const Group& group : groups_)
    attention.groups.push_back({group.source[layer], group.padding});
  return ops::cached_attention(queries, attention);
}

}  // namespace nlptrain::nn
