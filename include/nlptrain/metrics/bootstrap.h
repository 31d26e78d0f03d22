#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <span>
#include "nlptrain/core/json.h"

namespace nlptrain::metrics {

/// Scores a sample of the items, given by their positions, which may repeat.
using Rescorer = std::function<Json(const std::vector<std::int64_t>& positions)>;

/// For each of the rescorer's floating-point scores, [low, high]: the middle 95% of its values over
/// samples drawn with replacement. The draws are always the same. Empty for under five items.
Json bootstrap_intervals(std::int64_t items, const Rescorer& rescore);

/// For a metric that is a function of sums, given each item's own.
template <class Metric>
Rescorer rescorer_by_sums(std::vector<Metric> items) {
  return [items = std::move(items)](const std::vector<std::int64_t>& positions) {
    Metric total = items[positions.front()];
    for (const std::int64_t position : std::span(positions).subspan(1)) total += items[position];
    return total.scores();
  };
}

}  // namespace nlptrain::metrics
