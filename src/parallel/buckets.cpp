#include "nlptrain/parallel/buckets.h"

#include <algorithm>

#include "nlptrain/core/parallel.h"
#include "nlptrain/nn/parameters.h"

namespace nlptrain::parallel {

Buckets::Buckets(std::int64_t size, std::int64_t bucket_size, int ranks)
    : size_(size),
      bucket_size_(nn::shard_size(std::max<std::int64_t>(bucket_size, 1), ranks) * ranks) {}

std::int64_t Buckets::count() const {
  return divide_rounding_up(size_, bucket_size_);
}

Stretch Buckets::stretch(std::int64_t bucket) const {
  return {bucket * bucket_size_, std::min(bucket_size_, size_ - bucket * bucket_size_)};
}

at::Tensor Buckets::part_of(const at::Tensor& flat, std::int64_t bucket) const {
  const auto [begin, size] = stretch(bucket);
  return flat.narrow(0, begin, size);
}

void Buckets::all_gather(const at::Tensor& flat, ops::Collectives& collectives) const {
  for (std::int64_t bucket = 0; bucket < count(); ++bucket)
    collectives.all_gather(part_of(flat, bucket));
  collectives.join();
}

Reduction::Reduction(const Buckets& buckets, at::Tensor gradients, ops::Collectives& collectives)
    : buckets_(buckets),
      gradients_(std::move(gradients)),
      collectives_(collectives),
      writers_(buckets.count()) {}

// A parameter's gradient may be transposed, but it has no gaps.
void Reduction::count_writers(const at::Tensor& gradient, int change) {
  if (!gradient.is_alias_of(gradients_) || gradient.numel() == 0) return;
  const std::int64_t first = gradient.storage_offset();
  for (std::int64_t bucket = buckets_.holding(first);
       bucket <= buckets_.holding(first + gradient.numel() - 1); ++bucket) {
    writers_.at(bucket) += change;
  }
}

void Reduction::complete(const at::Tensor& gradient) {
  count_writers(gradient, -1);
  while (!writers_.empty() && writers_.back() == 0) send_next();
}

void Reduction::finish() {
  while (!writers_.empty()) send_next();
  collectives_.join();
}

void Reduction::send_next() {
  writers_.pop_back();
  collectives_.reduce_scatter(buckets_.part_of(gradients_, std::ssize(writers_)));
}

}  // namespace nlptrain::parallel
