#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "nlptrain/ops/backward.h"
#include "nlptrain/ops/collectives.h"

namespace nlptrain::parallel {

struct Stretch {
  std::int64_t begin = 0;
  std::int64_t size = 0;
};

/// The flat buffers cut into buckets, each of which is cut into one shard per rank.
class Buckets {
 public:
  /// `size` must divide into shards of whole grains. `bucket_size` is rounded up until it does.
  Buckets(std::int64_t size, std::int64_t bucket_size, int ranks);

  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] std::int64_t holding(std::int64_t element) const { return element / bucket_size_; }
  [[nodiscard]] at::Tensor part_of(const at::Tensor& flat, std::int64_t bucket) const;
  [[nodiscard]] Stretch stretch(std::int64_t bucket) const;

  /// Fills every shard from its owner. Collective.
  void all_gather(const at::Tensor& flat, ops::Collectives& collectives) const;

 private:
  std::int64_t size_;
  std::int64_t bucket_size_;
};

/// Sums one step's gradients over the ranks, leaving each rank its shards.
///
/// Listening to the step's last backward pass, it sends each bucket as soon as that is complete.
/// Buckets always go from last to first, so all ranks keep one order whatever their passes reach,
/// even a rank that makes no pass.
class Reduction final : public ops::GradientListener {
 public:
  Reduction(const Buckets& buckets, at::Tensor gradients, ops::Collectives& collectives);

  void expect(const at::Tensor& gradient) override { count_writers(gradient, 1); }
  void complete(const at::Tensor& gradient) override;
  /// Sends the rest, and makes later work follow. Collective.
  void finish();

 private:
  void count_writers(const at::Tensor& gradient, int change);
  void send_next();

  const Buckets& buckets_;
  at::Tensor gradients_;
  ops::Collectives& collectives_;
  std::vector<int> writers_;  // Per bucket not yet sent, its gradients that are not complete.
};

}  // namespace nlptrain::parallel
