#pragma once

#include <memory>
#include <string>
#include <utility>

#include "config.h"
#include "nlptrain/data/preparation.h"
#include "nlptrain/data/sampler.h"
#include "nlptrain/tasks/context.h"

namespace nlptrain::tasks::chat {

// The columns of a cached example.
constexpr std::size_t kIds = 0;               ///< Up to the last that is trained.
constexpr std::size_t kTrainedPositions = 1;  ///< Ascending, and never 0.
constexpr std::size_t kPromptText = 0;        ///< As in `text::EncodedChat`.
constexpr std::size_t kReplyText = 1;
constexpr std::size_t kKeptText = 2;  ///< Only in the input of `nlptrain predict`.

/// Some or all of the examples in a cache.
struct Examples {
  std::shared_ptr<const data::TokenCache> cache;
  data::Indices chosen;
  Json description = Json::object();  ///< The fingerprint and the tallies.

  /// The part to train on, and the `fraction` to validate on. The seed plays no part.
  [[nodiscard]] std::pair<Examples, Examples> carve(double fraction) const;
};

/// Reads and tokenises the split called `name`, or finds it in the cache. Collective.
Examples prepare_examples(const Context& context, const std::string& name,
                          const std::string& pattern, const DataConfig& config,
                          const text::ChatTemplate& format);

/// The input of `nlptrain predict`. Its ids are those of its prompts, and none is trained.
/// Collective.
Examples prepare_prompts(const Context& context, const DataConfig& config,
                         const text::ChatTemplate& format, std::int64_t window);

/// Those of the context's `SyntheticPlan`, whose later halves are trained. Collective.
Examples make_up_examples(const Context& context, const text::Tokenizer& tokenizer,
                          std::int64_t max_length);

}  // namespace nlptrain::tasks::chat
