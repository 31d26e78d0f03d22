#pragma once

#include "nlptrain/core/file.h"
#include "nlptrain/train/run.h"

namespace nlptrain::train {

/// Writes the task's present model, with the settings that it is to be used with, and its adapter
/// too unless that path is empty. Collective.
void write_model(const Run& run, std::int64_t step, const fs::path& model,
                 const fs::path& adapter_folder = {});

}  // namespace nlptrain::train
