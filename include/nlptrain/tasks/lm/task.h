#pragma once

#include <memory>

#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/lm/config.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::lm {

/// Loads the model, or builds its vocabulary, and prepares the splits. Fills in what `config` left
/// open. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config);

}  // namespace nlptrain::tasks::lm
