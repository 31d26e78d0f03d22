#pragma once

#include <memory>

#include "../generator.h"
#include "examples.h"
#include "nlptrain/train/split.h"

namespace nlptrain::tasks::chat {

/// What a task's splits share. It must outlive them.
struct Assistant {
  const models::LanguageModel& model;
  const text::Tokenizer& tokenizer;
  Generator generator;
  Scoring scoring;
};

/// A prediction is an object. It has the `text` of the reply if one was generated, and the summed
/// `loss` and the count of `correct` tokens if the example was scored.
std::unique_ptr<train::Split> make_split(Examples examples, const Assistant& assistant,
                                         Purpose purpose);

}  // namespace nlptrain::tasks::chat
