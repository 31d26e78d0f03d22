#pragma once

#include "../seq2seq/network.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/summarization/config.h"

namespace nlptrain::tasks::summarization {

/// Loads a BertSumAbs, drawing whatever it lacks by design: a BERT has no decoder, and a
/// model from scratch has nothing. Fills in what `config.model` left open. Collective.
seq2seq::LoadedNetwork load_summariser(const Context& context, Config& config);

}  // namespace nlptrain::tasks::summarization
