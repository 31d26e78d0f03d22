#pragma once

#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::cli {

/// For `--version`: the program, and then each library, a line each.
std::string describe_versions();

/// The `versions` and `hardware` fields of a run's results.
Json describe_environment(int ranks, int threads);

}  // namespace nlptrain::cli
