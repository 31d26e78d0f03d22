#pragma once

#include <string>
#include <vector>

#include "nlptrain/text/character_map.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

/// Stands for the space before a word.
inline constexpr std::string_view kWordMark = "\u2581";

/// Everything that decides a Unigram tokenizer's output.
struct UnigramDefinition : Vocabulary {
  std::vector<double> scores;  ///< Log-probabilities of the first tokens, which are the pieces.
  TokenId unknown = 0;
  std::string character_map;   ///< Compiled.
  bool cleans_spaces = false;  ///< Whether `tidy` does anything.
};

/// SentencePiece's unigram model, the tokenizer of T5 and XLM-RoBERTa: each word is cut into its
/// likeliest pieces.
class Unigram final : public Tokenizer {
 public:
  explicit Unigram(UnigramDefinition definition);

  [[nodiscard]] std::string decode(const TokenIds& ids) const override;
  [[nodiscard]] std::string tidy(std::string text) const override;
  [[nodiscard]] std::optional<TokenId> unknown() const override { return definition_.unknown; }
  [[nodiscard]] std::string fingerprint() const override;
  void save(const std::filesystem::path& folder, const Json& config) const override;

 private:
  void append_words(std::string_view text, std::size_t limit, TokenIds& ids) const override;
  void append_pieces(std::string_view word, TokenIds& ids) const;

  UnigramDefinition definition_;
  CharacterMap character_map_;
  double unknown_score_ = 0;
  std::size_t longest_piece_ = 1;
};

}  // namespace nlptrain::text
