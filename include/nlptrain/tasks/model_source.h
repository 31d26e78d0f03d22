#pragma once

#include <string>
#include "nlptrain/models/blueprint.h"

namespace nlptrain::tasks {

/// Where a task's model comes from, and what the user asks of it.
struct ModelSource : models::Choices {
  std::string pretrained;    ///< A folder or a hub name.
  std::string tokenizer;     ///< For a model trained from scratch.
  std::string architecture;  ///< Likewise: a `model_type`, or nothing for the task's default.
};

}  // namespace nlptrain::tasks
