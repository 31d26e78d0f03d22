#pragma once

#include <span>

#include "nlptrain/core/error.h"

namespace nlptrain::comm {

/// The part of a bulk transfer's buffer that rank `owner` of `ranks` owns.
inline std::span<float> shard_of(std::span<float> buffer, int owner, int ranks) {
  if (buffer.size() % ranks != 0)
    throw Error("{} values cannot be cut into {} equal shards", buffer.size(), ranks);
  const std::size_t length = buffer.size() / ranks;
  return buffer.subspan(length * owner, length);
}

}  // namespace nlptrain::comm
