#include "nlptrain/data/packed.h"

#include <algorithm>

namespace nlptrain::data {

void Packed::append(std::span<const std::int32_t> sequence, std::optional<RandomKey> key) {
  ids.insert(ids.end(), sequence.begin(), sequence.end());
  for (std::int64_t position = 0; position < std::ssize(sequence); ++position) {
    positions.push_back(position);
    if (key) keys.push_back(key->with(position));
  }
  offsets.push_back(std::ssize(ids));
}

std::int64_t Packed::longest() const {
  std::int64_t most = room;
  for (std::int64_t sequence = 0; sequence < sequences(); ++sequence)
    most = std::max(most, length(sequence));
  return most;
}

}  // namespace nlptrain::data
