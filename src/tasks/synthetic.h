#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "nlptrain/data/preparation.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/model_source.h"
#include "nlptrain/text/tokenizer.h"

/// What a task makes up in the place of its data, when its context has a `SyntheticPlan`.
namespace nlptrain::tasks {

/// Whether a stand-in takes the tokenizer's place. One is read only to learn the vocabulary's size.
bool uses_stand_in(const Context& context, const ModelSource& source);

/// Made-up words, and all the markers that tasks look for. Settles the plan's vocabulary.
std::shared_ptr<const text::Tokenizer> stand_in_tokenizer(SyntheticPlan& plan);

/// How long sequences are, markers included. Lengths are drawn evenly.
struct Lengths {
  /// `key` names `wanted_shortest` in the InputError if it is above `given_longest`.
  Lengths(std::int64_t given_longest, const std::optional<std::int64_t>& wanted_shortest,
          const char* key);
  explicit Lengths(std::int64_t only) : shortest(only), longest(only) {}

  std::int64_t shortest;
  std::int64_t longest;
};

/// Draws a tokenizer's ordinary tokens, with frequencies that fall with rank as those of words do.
class RandomText {
 public:
  explicit RandomText(const text::Tokenizer& tokenizer);

  /// One sequence, between the `before` and `after` of `framing`.
  [[nodiscard]] text::TokenIds draw(RandomKey key, const Lengths& lengths,
                                    const text::Framing& framing) const;

 private:
  text::TokenIds ordinary_;
};

/// Puts `count` examples into a transient token cache, so that steps read them as they would real
/// ones. `make` gets a key for each. Collective.
data::PreparedSplit prepare_synthetic(const Context& context, std::int64_t count,
                                      const std::function<data::CachedExample(RandomKey)>& make);

}  // namespace nlptrain::tasks
