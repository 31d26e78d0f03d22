#pragma once

#include <cstdint>
#include <vector>

#include "nlptrain/data/sampler.h"

/// Cuts work into parts. Nothing is repeated or dropped to even them out, so a part may be empty.
namespace nlptrain::data {

/// Deals the items into `parts` lists of about equal cost: the dearest first, each to the list
/// that is lightest so far.
std::vector<Indices> deal_evenly(Indices items, const Cost& cost, std::int64_t parts);

/// Cuts the items into few slices that each cost at most `budget`, and about the same. An item
/// above the budget gets a slice of its own.
std::vector<Indices> slice_within(const Indices& items, const Cost& cost, std::int64_t budget);

/// Batches of `size` items of similar cost.
std::vector<Indices> batch_by_cost(Indices items, const Cost& cost, std::int64_t size);

std::int64_t total_cost(const Indices& items, const Cost& cost);

/// 0, 1, ..., count - 1.
Indices first_indices(std::int64_t count);

}  // namespace nlptrain::data
