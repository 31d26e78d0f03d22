#pragma once

#include "nlptrain/comm/agreement.h"
#include "support/properties.h"
#include "support/ranks.h"

namespace nlptrain::testing {

/// As `for_random_cases`. All ranks make the same draws, and stop together.
inline void for_random_cases_on_all_ranks(int cases, const std::function<void(Draws&)>& property) {
  for_random_cases(cases, property,
                   [] { return comm::sum(world(), ::testing::Test::HasFailure() ? 1 : 0) > 0; });
}

}  // namespace nlptrain::testing
