#include "nlptrain/data/sampler.h"

#include <algorithm>
#include <numeric>

#include "nlptrain/core/parallel.h"

namespace nlptrain::data {

Sampler::Sampler(std::int64_t examples, std::int64_t batch_size, bool shuffle, RandomKey key)
    : batch_size_(batch_size), shuffle_(shuffle), key_(key), order_(examples) {}

std::int64_t Sampler::steps_per_epoch() const {
  return divide_rounding_up(std::ssize(order_), batch_size_);
}

StepPlan Sampler::plan(std::int64_t steps_done) {
  const std::int64_t epoch = steps_done / steps_per_epoch();
  if (epoch != ordered_epoch_) {
    std::iota(order_.begin(), order_.end(), 0);
    // Fisher and Yates by hand: std::shuffle's order differs between standard libraries.
    for (std::size_t i = order_.size(); shuffle_ && i > 1; --i) {
      std::swap(order_[i - 1], order_[key_.with(epoch).with(i).below(i)]);
    }
    ordered_epoch_ = epoch;
  }
  const std::int64_t begin = steps_done % steps_per_epoch() * batch_size_;
  const std::int64_t end = std::min(std::ssize(order_), begin + batch_size_);
  return {epoch, Indices(order_.begin() + begin, order_.begin() + end)};
}

}  // namespace nlptrain::data
