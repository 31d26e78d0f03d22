#pragma once

#include "nlptrain/nn/parameters.h"
#include "nlptrain/parallel/buckets.h"

namespace nlptrain::parallel {

/// Sums the gradients that ranks hold whole, a round of one micro-batch for each rank at a time.
/// Every owner adds those of rank 0, 1 and so on to what it has, and adding zeros changes nothing.
/// So if micro-batches are dealt out in turn, the sum has the same bits on any number of ranks.
class OrderedSum {
 public:
  /// The gradients must be allocated.
  OrderedSum(const nn::Parameters& parameters, const Buckets& buckets, int rank,
             ops::Collectives& collectives);

  /// Leaves the gradients zeroed for the next round, or after the last, leaves each rank the sum of
  /// its shards there. Collective.
  void add_round(bool is_last);

 private:
  const nn::Parameters& parameters_;
  const Buckets& buckets_;
  int rank_;
  ops::Collectives& collectives_;
  at::Tensor totals_;  // This rank's shards, end to end.
};

}  // namespace nlptrain::parallel
