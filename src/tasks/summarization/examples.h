#pragma once

#include <string>

#include "nlptrain/data/preparation.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/summarization/codec.h"
#include "nlptrain/tasks/summarization/config.h"

namespace nlptrain::tasks::summarization {

// The columns of a cached example.
constexpr std::size_t kSourceTokens = 0;
constexpr std::size_t kTargetTokens = 1;   ///< Empty if there is no summary.
constexpr std::size_t kReferenceText = 0;  ///< The whole summary, a sentence a line.
constexpr std::size_t kLeadText = 1;       ///< The article's first three sentences.

/// Reads and tokenises the split called `name`, or finds it in the cache. Only in the test split
/// may examples lack a summary. Collective.
data::PreparedSplit prepare_examples(const Context& context, const std::string& name,
                                     const data::SplitSource& source, const DataConfig& config,
                                     const Codec& codec);

/// The examples of the context's `SyntheticPlan`. Collective.
data::PreparedSplit make_up_examples(const Context& context, const DataConfig& config,
                                     const Codec& codec);

}  // namespace nlptrain::tasks::summarization
