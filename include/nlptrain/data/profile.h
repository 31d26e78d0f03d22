#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "nlptrain/core/json.h"
#include "nlptrain/data/token_cache.h"

/// What can be said of a split's tokens without a model.
namespace nlptrain::data {

using DigestConsumer = std::function<void(std::uint64_t)>;

/// `median`, `p95` and `longest` of the lengths of `count` examples, at least one.
Json profile_lengths(std::int64_t count, const std::function<std::int64_t(std::int64_t)>& length);

std::uint64_t digest_of(std::span<const text::TokenId> ids);

/// Passes on a digest of each example's tokens in one column, in order.
void digest_examples(const TokenCache& examples, std::size_t column, const DigestConsumer& consume);

}  // namespace nlptrain::data
