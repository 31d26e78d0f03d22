#pragma once

#include <optional>

#include "nlptrain/train/run.h"
#include "nlptrain/train/run_folder.h"

namespace nlptrain::train {

/// Scores the present model on the whole of every split but the training one, writes the
/// predictions, and last of all `results.json`, which starts with `fields`. `validation` spares
/// working that split out again. With no `folder` it writes nothing. A score that is not finite is
/// an Error.
Json finish_run(const Run& run, const RunFolder* folder, const Json& fields,
                const std::optional<Evaluation>& validation);

bool are_finite(const Json& scores, const EvalConfig& config);

/// An Error if any of these scores of the split `name` is not finite.
void require_finite(const Json& scores, const std::string& name, const EvalConfig& config);

}  // namespace nlptrain::train
