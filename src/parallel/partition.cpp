#include "nlptrain/parallel/partition.h"

#include <algorithm>

namespace nlptrain::parallel {

Partition::Partition(const nn::Parameters& parameters, std::int64_t bucket_size)
    : buckets_(parameters.whole_values().numel(), bucket_size, parameters.placement().ranks) {
  const auto add = [&](const Stretch& stretch, std::int64_t shard,
                       std::optional<std::int64_t> held) {
    cuts_.push_back({stretch, shard, owned_size_, held});
    owned_size_ += shard;
  };
  for (std::int64_t bucket = 0; bucket < buckets_.count(); ++bucket) {
    const auto [begin, size] = buckets_.stretch(bucket);
    add({begin, std::min(size, parameters.whole_size() - begin)},
        size / parameters.placement().ranks, {});
  }
  for (const nn::Layer& layer : parameters.layers()) {
    if (layer.is_trained && layer.shard.defined())
      add({layer.begin, layer.size}, layer.shard.numel(), layer.shard.storage_offset());
  }
}

std::vector<Slice> Partition::slices(const Stretch& stretch, Buffer buffer) const {
  const auto end_of = [](const Cut& cut) { return cut.stretch.begin + cut.stretch.size; };
  const std::int64_t end = stretch.begin + stretch.size;
  std::vector<Slice> all;
  for (auto cut = std::ranges::upper_bound(cuts_, stretch.begin, {}, end_of);
       cut != cuts_.end() && cut->stretch.begin < end; ++cut) {
    const std::int64_t begin = std::max(stretch.begin, cut->stretch.begin);
    for (Slice slice :
         slices_of(begin - cut->stretch.begin, std::min(end, end_of(*cut)) - begin, cut->shard)) {
      slice.first += begin - stretch.begin;
      slice.held += buffer == Buffer::kOwned
                        ? cut->first_owned
                        : cut->first_held.value_or(cut->stretch.begin + slice.rank * cut->shard);
      all.push_back(slice);
    }
  }
  return all;
}

}  // namespace nlptrain::parallel
