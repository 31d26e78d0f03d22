#pragma once

#include <cstdint>
#include <optional>

#include "nlptrain/core/json.h"

namespace nlptrain::sweep {

enum class Keep : std::uint8_t { kAll, kBest };

struct Config {
  Json grid;    ///< Keys with lists of values.
  Json random;  ///< Keys with ranges.
  std::optional<std::int64_t> draws;
  std::int64_t seed = 0;  ///< Of the draws.
  std::int64_t ranks_per_trial = 1;
  Keep keep = Keep::kAll;

  [[nodiscard]] bool is_given() const { return !grid.is_null() || !random.is_null(); }
};

}  // namespace nlptrain::sweep
