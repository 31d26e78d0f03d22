#pragma once

#include <memory>

#include "config.h"
#include "nlptrain/tasks/registry.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::lm {

TaskKind kind();

/// Loads the model, or builds its vocabulary, and prepares the splits. Fills in what `config` left
/// open. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config);

}  // namespace nlptrain::tasks::lm
