#pragma once

#include <string>
#include <vector>

#include "nlptrain/optim/optimizer.h"
#include "nlptrain/parallel/spread.h"

namespace nlptrain::checkpoint {

/// The tensors that a checkpoint holds, by their names in it.
struct Contents {
  Contents(const nn::Parameters& parameters, optim::Optimizer& optimizer);

  /// Of all of them.
  [[nodiscard]] std::int64_t bytes() const;

  std::vector<std::string> names;
  /// Every element of one with slices has one owner, even if all ranks hold it.
  std::vector<parallel::Spread> spreads;
  std::vector<bool> are_frozen;
};

/// The name under which a shard's file has a slice of a tensor.
inline std::string slice_name(const std::string& tensor, std::int64_t first) {
  return tensor + "@" + std::to_string(first);
}

}  // namespace nlptrain::checkpoint
