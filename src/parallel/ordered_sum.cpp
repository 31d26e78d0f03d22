#include "nlptrain/parallel/ordered_sum.h"

#include "nlptrain/ops/tensors.h"

namespace nlptrain::parallel {

OrderedSum::OrderedSum(const nn::Parameters& parameters, const Buckets& buckets, int rank,
                       ops::Collectives& collectives)
    : parameters_(parameters),
      buckets_(buckets),
      rank_(rank),
      collectives_(collectives),
      totals_(ops::large_zeros(parameters.whole_gradients().numel() / parameters.placement().ranks,
                               parameters.device())) {}

void OrderedSum::add_round(bool is_last) {
  const int ranks = parameters_.placement().ranks;
  for (std::int64_t bucket = 0; bucket < buckets_.count(); ++bucket) {
    const auto [begin, size] = buckets_.stretch(bucket);
    const at::Tensor gradients = buckets_.part_of(parameters_.gradients(), bucket);
    const at::Tensor total = totals_.narrow(0, begin / ranks, size / ranks);
    collectives_.add_shards(gradients, total, /*in_order=*/true);
    collectives_.join();
    if (is_last) gradients.chunk(ranks)[rank_].copy_(total);
  }
  (is_last ? totals_ : parameters_.whole_gradients()).zero_();
}

}  // namespace nlptrain::parallel
