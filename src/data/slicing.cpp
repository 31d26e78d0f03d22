#include "nlptrain/data/slicing.h"

#include <algorithm>
#include <numeric>

#include "nlptrain/core/parallel.h"

namespace nlptrain::data {
namespace {

void sort_dearest_first(Indices& items, const Cost& cost) {
  std::ranges::sort(items, {}, [&](std::int64_t item) { return std::pair(-cost(item), item); });
}

}  // namespace

std::vector<Indices> deal_evenly(Indices items, const Cost& cost, std::int64_t parts) {
  sort_dearest_first(items, cost);
  std::vector<Indices> lists(parts);
  std::vector<std::int64_t> loads(parts);
  for (const std::int64_t item : items) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += cost(item);
    lists[lightest - loads.begin()].push_back(item);
  }
  return lists;
}

std::vector<Indices> slice_within(const Indices& items, const Cost& cost, std::int64_t budget) {
  if (items.empty()) return {};
  const auto fits = [&](const Indices& slice) {
    return slice.size() <= 1 || total_cost(slice, cost) <= budget;
  };
  const std::int64_t fewest = divide_rounding_up(total_cost(items, cost), budget);
  for (auto count = std::clamp<std::int64_t>(fewest, 1, std::ssize(items));; ++count) {
    auto slices = deal_evenly(items, cost, count);
    if (std::ranges::all_of(slices, fits)) return slices;
  }
}

std::vector<Indices> batch_by_cost(Indices items, const Cost& cost, std::int64_t size) {
  sort_dearest_first(items, cost);
  std::vector<Indices> batches;
  for (const std::int64_t item : items) {
    if (batches.empty() || std::ssize(batches.back()) == size) batches.emplace_back();
    batches.back().push_back(item);
  }
  return batches;
}

std::int64_t total_cost(const Indices& items, const Cost& cost) {
  std::int64_t total = 0;
  for (const std::int64_t item : items) total += cost(item);
  return total;
}

Indices first_indices(std::int64_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace nlptrain::data
