#pragma once

#include <string>

#include "nlptrain/tools/sweep/folder.h"

namespace nlptrain::sweep {

inline constexpr const char* kGlueScore = "glue_score";

/// The `counts`, `groups`, `glue`, `best` and `trials` of `summary.json`, as docs/sweeps.md has
/// them.
Json summarise(const Trials& trials);

/// A row for each task, setting, split and metric of a summary, and for each GLUE average.
std::string summary_csv(const Json& summary);
/// Likewise for people, with only the metrics that count.
std::string summary_table(const Json& summary);

/// Writes the zip that GLUE's leaderboard takes, from the best trials' predictions, and warns of
/// what it lacks. Returns the summary's `leaderboard`: null if no trial is of GLUE.
Json write_leaderboard(const Trials& trials, const Folder& folder);

}  // namespace nlptrain::sweep
