#include "nlptrain/nn/beam_cache.h"

#include <ATen/ops/cat.h>

#include <cmath>
#include <limits>

#include "nlptrain/ops/tensors.h"

namespace nlptrain::nn {

BeamCache::BeamCache(const std::vector<at::Tensor>& source_keys_values, const data::Packed& source,
                     std::int64_t heads, std::int64_t beams)
    : heads_(heads), beams_(beams), documents_(source.sequences()) {
  for (std::int64_t d = 0; d < source.sequences(); ++d) {
    for (const at::Tensor& layer : source_keys_values) {
      documents_[d].source.push_back(
          by_head(layer.narrow(0, source.offsets[d], source.length(d))).contiguous());
      documents_[d].produced.push_back(by_head(layer.new_empty({beams, layer.size(1)})));
    }
    documents_[d].ancestry = source_keys_values.front().new_empty({beams, 0});
  }
}

void BeamCache::advance(const std::vector<std::int64_t>& parents) {
  std::vector<Document> live;
  for (auto first = parents.begin(); first != parents.end(); first += beams_) {
    Document& document = live.emplace_back(std::move(documents_.at(*first / beams_)));
    const at::Tensor inherited = document.ancestry.index_select(
        0, ops::index_tensor({first, first + beams_}, document.ancestry).remainder(beams_));
    const at::Tensor own =
        inherited.new_full({beams_, beams_}, -std::numeric_limits<float>::infinity())
            .fill_diagonal_(0);
    document.ancestry = at::cat({inherited, own}, 1);
    for (at::Tensor& layer : document.produced) {
      if (layer.size(2) < document.ancestry.size(1)) layer = at::cat({layer, layer}, 2);
    }
  }
  documents_ = std::move(live);
  ++steps_;
}

at::Tensor BeamCache::attend_to_self(std::size_t layer, const at::Tensor& projected) {
  const std::int64_t width = projected.size(1) / 3;
  std::vector<at::Tensor> attended;
  for (const Document& document : documents_) {
    const at::Tensor rows = projected.narrow(0, std::ssize(attended) * beams_, beams_);
    const at::Tensor produced = document.produced[layer].narrow(2, 0, steps_ * beams_);
    produced.narrow(2, position() * beams_, beams_)
        .copy_(by_head(rows.narrow(1, width, 2 * width)));
    attended.push_back(attend(rows.narrow(1, 0, width), produced, document.ancestry));
  }
  return at::cat(attended, 0).flatten(1);
}

at::Tensor BeamCache::attend_to_source(std::size_t layer, const at::Tensor& queries) const {
  std::vector<at::Tensor> attended;
  attended.reserve(documents_.size());
  for (const Document& document : documents_) {
    attended.push_back(attend(queries.narrow(0, std::ssize(attended) * beams_, beams_),
                              document.source[layer], {}));
  }
  return at::cat(attended, 0).flatten(1);
}

at::Tensor BeamCache::by_head(const at::Tensor& keys_values) const {
  return keys_values.unflatten(1, {2, heads_, -1}).permute({1, 2, 0, 3});
}

// Gives [beams, heads, head size].
at::Tensor BeamCache::attend(const at::Tensor& queries, const at::Tensor& keys_values,
                             const at::Tensor& mask) const {
  const at::Tensor asking = queries.unflatten(1, {heads_, -1}).transpose(0, 1);
  const at::Tensor scores =
      asking.bmm(keys_values[0].transpose(1, 2)).div_(std::sqrt(asking.size(2)));
  if (mask.defined()) scores.add_(mask);
  return scores.softmax(2).bmm(keys_values[1]).transpose(0, 1);
}

}  // namespace nlptrain::nn
