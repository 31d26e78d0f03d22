#pragma once

#include <functional>
#include <string>
#include <vector>

#include "nlptrain/tools/sweep/config.h"

namespace nlptrain::sweep {

/// The trials' own values, each by dotted keys: every draw with every point of the grid, whose last
/// key varies fastest. More draws leave the earlier ones as they were. `takes_whole` tells the keys
/// whose draws must be whole numbers. A mistake is an InputError that names its key.
std::vector<Json> points_of(const Config& config,
                            const std::function<bool(const std::string&)>& takes_whole);

}  // namespace nlptrain::sweep
