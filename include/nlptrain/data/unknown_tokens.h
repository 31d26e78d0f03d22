#pragma once

#include <optional>
#include <span>
#include <string>
#include "nlptrain/data/token_cache.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::data {

/// Counts the tokens of one side of a split that the vocabulary lacks.
class UnknownTokens {
 public:
  enum class Side : std::uint8_t {
    kInput,
    kTarget,
    kCorpus,  ///< A causal model's text, which it must write too.
  };

  UnknownTokens(const text::Tokenizer& tokenizer, Side side);

  /// `ids` are those of `text` or of a part of it. Special tokens do not count.
  void tally(std::string_view text, std::span<const text::TokenId> ids, Counts& counts) const;

  /// An InputError if they are over `most` of the tokens, or over the usual share where that is not
  /// given. It names the commonest characters. A vocabulary from a corpus has no usual share.
  void require_few(const Counts& counts, const std::string& key,
                   const std::optional<double>& most) const;

 private:
  [[nodiscard]] std::string commonest_characters(const Counts& counts) const;

  const text::Tokenizer& tokenizer_;
  Side side_;
  std::string noun_;
};

/// Whether a tally is one that `UnknownTokens` keeps for its own use.
bool is_private_tally(const std::string& name);

}  // namespace nlptrain::data
