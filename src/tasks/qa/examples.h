#pragma once

#include "../token_level/splits.h"
#include "task.h"

namespace nlptrain::tasks::qa {

// The columns of a cached question.
constexpr std::size_t kQuestionTokens = 0;
constexpr std::size_t kContextTokens = 1;
constexpr std::size_t kOffsets = 2;  ///< Where each of the context's tokens begins and ends.
/// The first answer's first and last token; -1 twice for no answer, and nothing for no label.
constexpr std::size_t kAnswerTokens = 3;
constexpr std::size_t kContextText = 0;
/// {"index", "kept": the cells to pass on, "answers": their texts, or null for no label}
constexpr std::size_t kFactsText = 1;

/// Reads and tokenises a split, or finds it in the cache. Collective.
data::PreparedSplit prepare_examples(const Context& context, const token_level::SplitSpec& split,
                                     const Config& config, const text::Tokenizer& tokenizer);

/// The examples of the context's `SyntheticPlan`. Collective.
data::PreparedSplit make_up_examples(const Context& context, std::int64_t max_length,
                                     const text::Tokenizer& tokenizer);

/// How many tokens of a window are not its framing.
std::int64_t room_in(std::int64_t max_length, const text::Tokenizer& tokenizer);

}  // namespace nlptrain::tasks::qa
