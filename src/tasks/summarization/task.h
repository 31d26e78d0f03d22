#pragma once

#include <cstdint>
#include <memory>

#include "config.h"
#include "nlptrain/tasks/registry.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::summarization {

TaskKind kind();

/// Loads the model and prepares the splits. Fills in what `config` left to the model. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config);

}  // namespace nlptrain::tasks::summarization
