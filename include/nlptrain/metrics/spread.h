#pragma once

#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::metrics {

/// `count`, `mean`, `std` (the sample's; null for one value), `median` and `best` of some scores.
Json spread_of(std::vector<double> values, bool lower_is_better);

}  // namespace nlptrain::metrics
