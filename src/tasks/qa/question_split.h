#pragma once

#include "../threshold.h"
#include "../token_level/windows.h"
#include "task.h"

namespace nlptrain::tasks::qa {

/// What all splits of a run share. It must outlive them.
struct SplitContext {
  const token_level::TokenModel& model;
  const Threshold& threshold;
  std::int64_t max_answer_length = 0;
};

/// Whether some of the split's questions have an answer, and others none.
bool has_unanswerable(const data::TokenCache& questions);

std::unique_ptr<train::Split> make_question_split(const SplitContext& context,
                                                  const std::string& name,
                                                  data::PreparedSplit prepared);

}  // namespace nlptrain::tasks::qa
