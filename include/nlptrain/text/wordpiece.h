#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "nlptrain/text/bert_words.h"

namespace nlptrain::text {

using TokenId = std::int32_t;
using TokenIds = std::vector<TokenId>;

/// A token that is matched whole in the text, before the text is cut into words.
struct AddedToken {
  std::string content;
  bool special = true;      ///< A marker such as [SEP], not a word.
  bool normalised = false;  ///< Matched without regard to case, if the tokenizer lower-cases.
};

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

/// BERT's tokenizer. It gives the ids that `transformers` gives. Thread-safe.
class WordPiece {
 public:
  explicit WordPiece(WordPieceDefinition definition);

  /// [CLS], the text's tokens, [SEP]. A special token spelt out in the text is taken as that token.
  [[nodiscard]] TokenIds encode(std::string_view text) const;

  /// Appends the text's tokens until `ids` holds `limit`, and returns false if text was left over.
  /// The text cannot produce special tokens, and the part past the limit costs no time.
  bool append_plain(std::string_view text, std::size_t limit, TokenIds& ids) const;

  /// The words that the ids spell, continuation pieces joined on.
  [[nodiscard]] std::vector<std::string> words_of(const TokenIds& ids) const;

  [[nodiscard]] std::optional<TokenId> find(std::string_view token) const;
  [[nodiscard]] bool continues_word(TokenId id) const;
  [[nodiscard]] TokenId size() const { return static_cast<TokenId>(definition_.tokens.size()); }
  [[nodiscard]] TokenId first_id() const { return first_; }
  [[nodiscard]] TokenId separator_id() const { return separator_; }
  [[nodiscard]] const WordPieceDefinition& definition() const { return definition_; }
  /// Equal for tokenizers that give equal ids, whichever files they came from.
  [[nodiscard]] std::string fingerprint() const;

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Table = std::unordered_map<std::string, TokenId, TextHash, std::equal_to<>>;

  void append(std::string_view text, bool with_special, std::size_t limit, TokenIds& ids) const;
  void append_word(std::string_view word, TokenIds& ids) const;
  [[nodiscard]] const AddedToken* added_token_at(std::string_view text, bool with_special) const;

  WordPieceDefinition definition_;
  Table ids_;
  Table continuation_ids_;  // Without their prefix.
  std::size_t longest_token_ = 0;
  TokenId unknown_ = 0;
  TokenId first_ = 0;
  TokenId separator_ = 0;
};

}  // namespace nlptrain::text
