#pragma once

#include <memory>

#include "config.h"
#include "nlptrain/tasks/registry.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::classification {

TaskKind kind();
TaskKind glue_kind();

/// Loads the model and prepares the splits, and with a teacher its logits. Fills in what `config`
/// left to the model and the data, and an empty `metric` for picking the best model. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config, std::string& metric);

}  // namespace nlptrain::tasks::classification
