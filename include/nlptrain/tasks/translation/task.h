#pragma once

#include <memory>

#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/translation/config.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::translation {

/// Loads the model and prepares the splits. Fills in what `config` left to the model. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config);

}  // namespace nlptrain::tasks::translation
