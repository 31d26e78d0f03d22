#pragma once

#include "../token_level/config.h"
#include "nlptrain/data/questions.h"
#include "nlptrain/tasks/registry.h"

namespace nlptrain::tasks::qa {

struct Config : token_level::Config {
  data::QuestionColumns columns;
  std::int64_t max_answer_length = 30;  ///< In tokens.
  /// No answer is given if its logits beat the best span's by more than this.
  std::optional<double> threshold;
};

TaskKind kind();

/// Loads the model and prepares the splits. Fills in what `config` left to the model. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config);

}  // namespace nlptrain::tasks::qa
