#pragma once

#include <memory>

#include "classifier.h"
#include "examples.h"
#include "nlptrain/train/split.h"
#include "scores.h"

namespace nlptrain::tasks::classification {

/// What all splits of a run share. It must outlive them.
struct SplitContext {
  const Classifier& classifier;
  const Problem& problem;
  const DistillConfig& distill;
  Purpose purpose;
};

/// A prediction is the bytes of its logits, which as a list would take four times the room.
Logits logits_in(const Json& prediction);

/// Examples with their labels. `teacher_logits` are [examples of the files, outputs], or undefined.
std::unique_ptr<train::Split> make_text_split(const SplitContext& context, Examples examples,
                                              at::Tensor teacher_logits = {});

}  // namespace nlptrain::tasks::classification
