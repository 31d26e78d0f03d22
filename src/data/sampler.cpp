#include "nlptrain/data/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "nlptrain/core/parallel.h"
#include "nlptrain/data/slicing.h"

namespace nlptrain::data {

namespace {

// Fisher and Yates by hand: std::shuffle's order differs between standard libraries.
void shuffle_by(RandomKey key, Indices& order) {
  for (std::size_t i = order.size(); i > 1; --i)
    std::swap(order[i - 1], order[key.with(i).below(i)]);
}

}  // namespace

std::vector<std::int64_t> epoch_shares(const std::vector<Source>& sources) {
  std::int64_t total = 0;
  double weights = 0;
  for (const auto& [examples, weight] : sources) {
    total += examples;
    weights += weight;
  }
  std::vector<std::int64_t> shares;
  double before = 0;
  std::int64_t given = 0;
  for (const Source& source : sources) {
    before += source.weight;
    const std::int64_t later = std::ssize(sources) - std::ssize(shares) - 1;
    const std::int64_t end = std::clamp<std::int64_t>(
        std::llround(before / weights * static_cast<double>(total)), given + 1, total - later);
    shares.push_back(end - std::exchange(given, end));
  }
  return shares;
}

Sampler::Sampler(std::int64_t examples, std::int64_t batch_size, bool shuffle, RandomKey key)
    : batch_size_(batch_size),
      steps_per_epoch_((examples + batch_size - 1) / batch_size),
      shuffle_(shuffle),
      key_(key),
      order_(examples) {}

Sampler::Sampler(std::int64_t examples, Budget budget, bool shuffle, RandomKey key)
    : cost_(std::move(budget.cost)), shuffle_(shuffle), key_(key), order_(examples) {
  const std::int64_t total = total_cost(first_indices(examples), cost_);
  steps_per_epoch_ =
      std::min(std::max<std::int64_t>(divide_rounding_up(total, budget.per_step), 1), examples);
}

void Sampler::mix(std::vector<Source> sources) {
  sources_ = std::move(sources);
  ordered_epoch_ = -1;
}

// Each source's examples are spread evenly over the epoch.
void Sampler::draw_from_sources(std::int64_t epoch) {
  const std::vector<std::int64_t> shares = epoch_shares(sources_);
  std::vector<std::pair<double, std::int64_t>> placed;
  std::int64_t first = 0;
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    const std::int64_t size = sources_[source].examples;
    Indices own;
    for (std::int64_t i = 0; i < shares[source]; ++i) {
      const std::int64_t drawn = epoch * shares[source] + i;
      if (i == 0 || drawn % size == 0) {
        own = first_indices(size);
        if (shuffle_) shuffle_by(key_.with("source").with(source).with(drawn / size), own);
      }
      placed.emplace_back((static_cast<double>(i) + 0.5) / static_cast<double>(shares[source]),
                          first + own[drawn % size]);
    }
    first += size;
  }
  std::ranges::sort(placed);
  std::ranges::transform(placed, order_.begin(), [](const auto& entry) { return entry.second; });
}

void Sampler::start_epoch(std::int64_t epoch) {
  if (sources_.empty()) {
    std::iota(order_.begin(), order_.end(), 0);
    if (shuffle_) shuffle_by(key_.with(epoch), order_);
  } else {
    draw_from_sources(epoch);
  }
  if (cost_) cut_by_cost();
  ordered_epoch_ = epoch;
}

void Sampler::cut_by_cost() {
  const double share =
      static_cast<double>(total_cost(order_, cost_)) / static_cast<double>(steps_per_epoch_);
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
