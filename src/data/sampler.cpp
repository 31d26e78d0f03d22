#include "nlptrain/data/sampler.h"

#include <algorithm>
#include <numeric>

#include "nlptrain/core/parallel.h"

namespace nlptrain::data {

Sampler::Sampler(std::int64_t examples, std::int64_t batch_size, bool shuffle, RandomKey key)
    : batch_size_(batch_size),
      steps_per_epoch_((examples + batch_size - 1) / batch_size),
      shuffle_(shuffle),
      key_(key),
      order_(examples) {}

Sampler::Sampler(std::int64_t examples, Budget budget, bool shuffle, RandomKey key)
    : cost_(std::move(budget.cost)), shuffle_(shuffle), key_(key), order_(examples) {
  for (std::int64_t example = 0; example < examples; ++example) total_cost_ += cost_(example);
  steps_per_epoch_ = std::min(
      std::max<std::int64_t>(divide_rounding_up(total_cost_, budget.per_step), 1), examples);
}

void Sampler::start_epoch(std::int64_t epoch) {
  std::iota(order_.begin(), order_.end(), 0);
  // Fisher and Yates by hand: std::shuffle's order differs between standard libraries.
  for (std::size_t i = order_.size(); shuffle_ && i > 1; --i) {
    std::swap(order_[i - 1], order_[key_.with(epoch).with(i).below(i)]);
  }
  if (cost_) cut_by_cost();
  ordered_epoch_ = epoch;
}

void Sampler::cut_by_cost() {
  const double share = static_cast<double>(total_cost_) / static_cast<double>(steps_per_epoch_);
  cuts_ = {0};
  std::int64_t taken = 0;
  std::int64_t spent = 0;
  for (std::int64_t step = 1; step < steps_per_epoch_; ++step) {
    // Each later step needs an example too.
    const std::int64_t most = std::ssize(order_) - (steps_per_epoch_ - step);
    const auto due = static_cast<std::int64_t>(share * static_cast<double>(step));
    while (taken == cuts_.back() || (taken < most && spent < due)) spent += cost_(order_[taken++]);
    cuts_.push_back(taken);
  }
  cuts_.push_back(std::ssize(order_));
}

StepPlan Sampler::plan(std::int64_t steps_done) {
  const std::int64_t epoch = steps_done / steps_per_epoch_;
  if (epoch != ordered_epoch_) start_epoch(epoch);
  const auto start_of = [&](std::int64_t step) {
    return order_.begin() +
           (cost_ ? cuts_[step] : std::min(step * batch_size_, std::ssize(order_)));
  };
  const std::int64_t step = steps_done % steps_per_epoch_;
  return {epoch, Indices(start_of(step), start_of(step + 1))};
}

}  // namespace nlptrain::data
