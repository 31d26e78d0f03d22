#pragma once

#include <optional>

#include "nlptrain/train/run.h"
#include "nlptrain/train/run_folder.h"

namespace nlptrain::train {

/// Scores the present model on the whole of every split but the training one, writes the
/// predictions, and last of all `results.json`, which starts with `fields`. `validation` spares
/// working that split out again. Returns the results.
Json finish_run(const Run& run, const RunFolder& folder, const Json& fields,
                const std::optional<Evaluation>& validation);

}  // namespace nlptrain::train
