#pragma once

#include <cstdint>
#include <memory>

#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/summarization/config.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::summarization {

enum class Architecture : std::uint8_t { kBertSumAbs, kT5 };

Architecture architecture_of(const Json& model_config);

/// Loads the model and prepares the splits. Fills in what `config` left to the model. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Architecture architecture,
                                       Config& config);

}  // namespace nlptrain::tasks::summarization
