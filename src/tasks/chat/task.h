#pragma once

#include <memory>

#include "config.h"
#include "nlptrain/tasks/registry.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::chat {

TaskKind kind();

/// Loads the model and its template, and prepares the splits. Fills in what `config` left open.
/// Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config);

}  // namespace nlptrain::tasks::chat
