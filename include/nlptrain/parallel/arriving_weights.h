#pragma once

#include <functional>
#include <vector>

#include "nlptrain/nn/parameters.h"
#include "nlptrain/ops/rounded_weights.h"
#include "nlptrain/parallel/buckets.h"

namespace nlptrain::parallel {

/// For each bucket of new weights, what makes later work wait for it.
using Arrivals = std::vector<std::function<void()>>;

/// Starts to fill every shard of an unsharded model from its owner, in the order in which a forward
/// pass needs them. Collective.
Arrivals start_sharing(const nn::Parameters& parameters, const Buckets& buckets,
                       ops::Collectives& collectives);

/// An `ops::RoundedWeights` for a step that begins while its weights are still being shared. Each
/// layer waits only for its own.
class ArrivingWeights final : public nn::LayerSupply {
 public:
  /// There are no `arrivals` if the weights are all there.
  ArrivingWeights(nn::Parameters& parameters, const Buckets& buckets, Arrivals arrivals);
  ArrivingWeights(const ArrivingWeights&) = delete;
  ArrivingWeights& operator=(const ArrivingWeights&) = delete;
  ~ArrivingWeights() override;

  void enter(const nn::Traversal& traversal, std::size_t layer) override;

 private:
  void await(std::int64_t bucket);

  nn::Parameters& parameters_;
  const Buckets& buckets_;
  Arrivals arrivals_;
  ops::RoundedWeights rounded_;
};

}  // namespace nlptrain::parallel
