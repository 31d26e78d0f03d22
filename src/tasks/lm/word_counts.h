#pragma once

#include <string>
#include <vector>

#include "config.h"
#include "nlptrain/tasks/context.h"

namespace nlptrain::tasks::lm {

/// The training split's words that come `min_count` times or more, the commonest first; or with
/// `characters`, all its characters. They are counted once, and then found in the cache.
/// Collective.
std::vector<std::string> training_words(const Context& context, const DataConfig& config,
                                        bool characters);

}  // namespace nlptrain::tasks::lm
