#include <algorithm>

#include "nlptrain/ops/device.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/optim/update_rule.h"

namespace nlptrain::optim {
namespace {

using kernels::gpu::Range;

// A CPU has one bucket: it has no spare hands to send one while it works on the next.
std::int64_t bucket_size_for(const at::Tensor& flat) {
  const std::optional<ops::Gpu>& gpu = ops::current_gpu();
  if (flat.is_cpu() || !gpu) return flat.numel();
  return static_cast<std::int64_t>(gpu->config.bucket_megabytes * 1e6 / sizeof(float));
}

}  // namespace

Shards::Shards(nn::Parameters& given_parameters, const comm::Communicator& ranks)
    : parameters(given_parameters),
      rank(ranks.rank()),
      count(ranks.size()),
      partition(parameters, bucket_size_for(parameters.whole_values())),
      ranges(ranges_of([](const nn::NamedTensor&) { return true; })),
      device_ranges(ops::upload_bytes(std::as_bytes(std::span(ranges)), parameters.device())),
      collectives(ops::connect(ranks)) {}

std::vector<parallel::Slice> Shards::own(const parallel::Stretch& stretch,
                                         parallel::Partition::Buffer buffer) const {
  std::vector<parallel::Slice> slices = partition.slices(stretch, buffer);
  std::erase_if(slices, [&](const parallel::Slice& slice) { return slice.rank != rank; });
  return slices;
}

std::vector<Range> Shards::ranges_of(const Choice& is_chosen) const {
  using enum parallel::Partition::Buffer;
  std::vector<Range> found;
  for (const nn::NamedTensor& tensor : parameters.tensors()) {
    if (!tensor.offset || !is_chosen(tensor)) continue;
    const parallel::Stretch stretch{*tensor.offset, tensor.values.numel()};
    const std::vector<parallel::Slice> flat = own(stretch, kFlat);
    const std::vector<parallel::Slice> owned = own(stretch, kOwned);
    for (std::size_t i = 0; i < flat.size(); ++i) {
      for (std::int64_t done = 0; done < flat[i].size; done += kRangeSize) {
        found.push_back({flat[i].held + done, owned[i].held + done,
                         std::min(kRangeSize, flat[i].size - done), tensor.group, tensor.decays()});
      }
    }
  }
  return found;
}

void Shards::gather_gradients(const nn::Layer& layer) const {
  layer.whole_gradients.chunk(count)[rank].copy_(layer.shard_gradients);
  collectives->all_gather(layer.whole_gradients);
  collectives->join();
}

}  // namespace nlptrain::optim
