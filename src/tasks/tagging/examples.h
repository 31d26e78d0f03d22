#pragma once

#include "../token_level/splits.h"
#include "tag_set.h"
#include "task.h"

namespace nlptrain::tasks::tagging {

// The columns of a cached text.
constexpr std::size_t kTokens = 0;
constexpr std::size_t kFirstTokens = 1;  ///< Of each word.
/// The words whose tag the model has, as their first tokens, and those tags' outputs.
constexpr std::size_t kLabelledTokens = 2;
constexpr std::size_t kTargets = 3;
constexpr std::size_t kOffsets = 4;  ///< Where each word begins and ends in the text.
constexpr std::size_t kText = 0;
/// {"index", "kept": the cells to pass on, "is_raw", "tags": null for no label}
constexpr std::size_t kFactsText = 1;

/// The split's tags; none if it has no labels. Collective.
TagSet survey_tags(const Context& context, const token_level::SplitSpec& split,
                   const Config& config);

struct Encoding {
  const text::Tokenizer& tokenizer;
  const TagSet& model_tags;
  const TagSet& data_tags;
};

/// Reads and tokenises a split, or finds it in the cache. Collective.
data::PreparedSplit prepare_examples(const Context& context, const token_level::SplitSpec& split,
                                     const Config& config, const Encoding& encoding);

/// The examples of the context's `SyntheticPlan`. Collective.
data::PreparedSplit make_up_examples(const Context& context, std::int64_t max_length,
                                     const text::Tokenizer& tokenizer, std::int64_t tags);

}  // namespace nlptrain::tasks::tagging
