#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace nlptrain::nn {

struct LoraConfig {
  std::int64_t rank = 0;        ///< 0 for no adapters.
  std::optional<double> alpha;  ///< By default twice the rank.
  std::optional<double> dropout;
  /// Names of projections, or their last parts, as PEFT matches them. None for all in the layers.
  std::vector<std::string> targets;
  bool is_rank_stabilised = false;  ///< Alpha is divided by the root of the rank.

  [[nodiscard]] double alpha_or_default() const {
    return alpha.value_or(2 * static_cast<double>(rank));
  }
};

}  // namespace nlptrain::nn
