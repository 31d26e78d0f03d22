#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "nlptrain/text/bert_words.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

/// Everything that decides a WordPiece tokenizer's output.
struct WordPieceDefinition {
  std::vector<std::string> tokens;  ///< By id, added tokens included.
  std::vector<AddedToken> added;
  BertNormalisation normalisation;
  std::string unknown = "[UNK]";
  std::string first = "[CLS]";
  std::string separator = "[SEP]";
  std::string continuation_prefix = "##";
  std::size_t max_word_characters = 100;  ///< A longer word is one unknown token.
};

/// BERT's tokenizer.
class WordPiece final : public Tokenizer {
 public:
  explicit WordPiece(WordPieceDefinition definition);

  /// The words, with a space between each two.
  [[nodiscard]] std::string decode(const TokenIds& ids) const override;
  [[nodiscard]] std::optional<TokenId> unknown() const override { return unknown_; }
  [[nodiscard]] std::string fingerprint() const override;
  void save(const std::filesystem::path& folder, const Json& config) const override;

  /// The words that the ids spell, continuation pieces joined on.
  [[nodiscard]] std::vector<std::string> words_of(const TokenIds& ids) const;

  [[nodiscard]] bool continues_word(TokenId id) const override;
  [[nodiscard]] TokenId first_id() const { return framing().before.front(); }
  [[nodiscard]] TokenId separator_id() const { return framing().after.front(); }

 private:
  void append_words(std::string_view text, std::size_t limit, TokenIds& ids) const override;
  void append_word(std::string_view word, TokenIds& ids) const;
  [[nodiscard]] std::optional<TokenId> find_continuation(std::string_view piece) const;

  WordPieceDefinition definition_;
  Table continuation_ids_;  // Without their prefix.
  std::size_t longest_token_ = 0;
  TokenId unknown_ = 0;
};

}  // namespace nlptrain::text
