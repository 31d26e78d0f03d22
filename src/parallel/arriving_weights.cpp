#include "nlptrain/parallel/arriving_weights.h"

#include <set>

namespace nlptrain::parallel {
namespace {

std::vector<std::int64_t> buckets_over(const Buckets& buckets, const Stretch& stretch) {
  std::vector<std::int64_t> found;
  if (stretch.size == 0) return found;
  for (std::int64_t bucket = buckets.holding(stretch.begin);
       bucket <= buckets.holding(stretch.begin + stretch.size - 1); ++bucket)
    found.push_back(bucket);
  return found;
}

// Embeddings and heads may be used at any time.
std::set<std::int64_t> buckets_outside_layers(const nn::Parameters& parameters,
                                              const Buckets& buckets) {
  std::set<std::int64_t> found;
  for (const nn::NamedTensor& tensor : parameters.tensors()) {
    if (!tensor.offset || tensor.layer) continue;
    for (const std::int64_t bucket : buckets_over(buckets, {*tensor.offset, tensor.values.numel()}))
      found.insert(bucket);
  }
  return found;
}

}  // namespace

Arrivals start_sharing(const nn::Parameters& parameters, const Buckets& buckets,
                       ops::Collectives& collectives) {
  Arrivals arrivals(buckets.count());
  const auto start = [&](std::int64_t bucket) {
    if (arrivals[bucket]) return;
    collectives.all_gather(buckets.part_of(parameters.values(), bucket));
    arrivals[bucket] = collectives.fence();
  };
  for (const std::int64_t bucket : buckets_outside_layers(parameters, buckets)) start(bucket);
  for (std::int64_t bucket = 0; bucket < buckets.count(); ++bucket) start(bucket);
  return arrivals;
}

ArrivingWeights::ArrivingWeights(nn::Parameters& parameters, const Buckets& buckets,
                                 Arrivals arrivals)
    : parameters_(parameters),
      buckets_(buckets),
      arrivals_(std::move(arrivals)),
      rounded_(parameters.whole_values(), /*is_arriving=*/!arrivals_.empty()) {
  if (arrivals_.empty()) return;
  for (const std::int64_t bucket : buckets_outside_layers(parameters, buckets)) await(bucket);
  parameters_.set_supply(this);
}

ArrivingWeights::~ArrivingWeights() {
  if (!arrivals_.empty()) parameters_.set_supply(nullptr);
}

void ArrivingWeights::await(std::int64_t bucket) {
  if (!arrivals_[bucket]) return;
  std::exchange(arrivals_[bucket], {})();
  const auto [begin, size] = buckets_.stretch(bucket);
  rounded_.round(begin, size);
}

void ArrivingWeights::enter(const nn::Traversal& /*traversal*/, std::size_t layer) {
  const nn::Layer& own = parameters_.layers()[layer];
  if (!own.is_trained) return;
  for (const std::int64_t bucket : buckets_over(buckets_, {own.begin, own.size})) await(bucket);
}

}  // namespace nlptrain::parallel
