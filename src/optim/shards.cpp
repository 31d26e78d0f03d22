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

std::vector<Range> ranges_of(const nn::Parameters& parameters,
                             const std::vector<parallel::Stretch>& shards) {
  std::vector<Range> ranges;
  std::int64_t earlier = 0;
  for (const parallel::Stretch& shard : shards) {
    for (const nn::NamedTensor& tensor : parameters.tensors()) {
      if (!tensor.offset) continue;
      const std::int64_t end =
          std::min(*tensor.offset + tensor.values.numel(), shard.begin + shard.size);
      for (std::int64_t begin = std::max(*tensor.offset, shard.begin); begin < end;
           begin += Shards::kRangeSize) {
        ranges.push_back({begin, earlier + begin - shard.begin,
                          std::min(Shards::kRangeSize, end - begin), tensor.group,
                          tensor.decays()});
      }
    }
    earlier += shard.size;
  }
  return ranges;
}

}  // namespace

Shards::Shards(nn::Parameters& given_parameters, const comm::Communicator& ranks)
    : parameters(given_parameters),
      rank(ranks.rank()),
      count(ranks.size()),
      buckets(parameters.values().numel(), bucket_size_for(parameters.values()), count),
      ranges(ranges_of(parameters, buckets.shards_of(rank))),
      device_ranges(ops::upload_bytes(std::as_bytes(std::span(ranges)), parameters.device())),
      collectives(ops::connect(ranks)) {}

}  // namespace nlptrain::optim
