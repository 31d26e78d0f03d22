#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::text {

using TokenId = std::int32_t;
using TokenIds = std::vector<TokenId>;

/// A token that is matched whole in the text, before the text is cut into words.
struct AddedToken {
  std::string content;
  bool special = true;      ///< A marker such as [SEP], not a word.
  bool normalised = false;  ///< Matched without regard to case, if the tokenizer lower-cases.
  bool lstrip = false;      ///< Swallows the white space before it.
  bool rstrip = false;      ///< Swallows the white space after it.
};

/// The special tokens round one text or two. BERT has `[CLS]`, `[SEP]`, `[SEP]` and segments;
/// RoBERTa has `<s>`, `</s></s>`, `</s>`; GPT-2 has nothing.
struct Framing {
  TokenIds before;
  TokenIds between;
  TokenIds after;
  bool has_segments = false;  ///< The second text and `after` have token type 1.
};

/// What `tokenizer_config.json` says of long texts.
struct Truncation {
  bool keeps_end = false;
  std::optional<std::int64_t> max_length;
};

/// A pretrained tokenizer's tokens, apart from how it cuts words into them.
struct Vocabulary {
  std::vector<std::string> tokens;  ///< By id, added tokens included.
  std::vector<AddedToken> added;
  Framing framing;
  /// Special tokens by their key in `tokenizer_config.json`, such as `pad_token`.
  std::map<std::string, std::string> roles;
};

/// Turns text into the ids that `transformers` gives. Thread-safe.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  /// The text's tokens in their framing. A special token spelt out in the text is taken as such.
  [[nodiscard]] TokenIds encode(std::string_view text) const;

  /// Appends the text's tokens until `ids` holds `limit`, and returns false if text was left over.
  /// A special token spelt out in the text is taken as such. The part past the limit is not
  /// encoded.
  bool append(std::string_view text, std::size_t limit, TokenIds& ids) const;
  /// Like `append`, but the text cannot produce special tokens.
  bool append_plain(std::string_view text, std::size_t limit, TokenIds& ids) const;
  /// Like `append`, but cuts on the side that the tokenizer's settings name.
  bool append_truncated(std::string_view text, std::size_t limit, TokenIds& ids) const;

  /// Like `append`, but goes on to the end of the first word that leaves `ids` past `limit`. An
  /// added token is not a word.
  void append_past(std::string_view text, std::size_t limit, TokenIds& ids) const;

  /// Valid UTF-8 text, special tokens included. Bytes that form no character become U+FFFD.
  [[nodiscard]] virtual std::string decode(const TokenIds& ids) const = 0;

  /// Decoded text without the spaces that the tokenizer's settings drop, as before a full stop.
  [[nodiscard]] virtual std::string tidy(std::string text) const { return text; }

  /// Whether the token is marked as joining on to the one before it.
  [[nodiscard]] virtual bool continues_word(TokenId /*id*/) const { return false; }

  [[nodiscard]] std::optional<TokenId> find(std::string_view token) const;
  [[nodiscard]] const std::string& token(TokenId id) const { return tokens_.at(id); }
  [[nodiscard]] TokenId size() const { return static_cast<TokenId>(tokens_.size()); }
  [[nodiscard]] bool is_special(TokenId id) const { return special_.at(id); }
  [[nodiscard]] bool lowercases() const { return lowercase_; }
  [[nodiscard]] const Framing& framing() const { return framing_; }

  /// The token for what the vocabulary lacks, if it can lack anything.
  [[nodiscard]] virtual std::optional<TokenId> unknown() const { return std::nullopt; }
  /// Whether nlptrain made the vocabulary from a training split, whose rare words are meant to be
  /// unknown.
  [[nodiscard]] virtual bool is_built_from_corpus() const { return false; }

  [[nodiscard]] const Truncation& truncation() const { return truncation_; }
  void set_truncation(const Truncation& truncation) { truncation_ = truncation; }

  /// Equal for tokenizers that give equal ids, whichever files they came from.
  [[nodiscard]] virtual std::string fingerprint() const = 0;

  /// Writes the files that `AutoTokenizer` and `load_tokenizer` read. `config` is merged over
  /// `tokenizer_config.json`.
  virtual void save(const std::filesystem::path& folder, const Json& config) const = 0;

 protected:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Table = std::unordered_map<std::string, TokenId, TextHash, std::equal_to<>>;

  /// How much of one endless word gives its first `tokens` tokens as the whole word would.
  static std::size_t bytes_for(std::size_t tokens, std::size_t longest_token);

  /// `tokens` are by id, added tokens included.
  Tokenizer(std::vector<std::string> tokens, std::vector<AddedToken> added, bool lowercase);
  Tokenizer(const Tokenizer&) = default;
  Tokenizer(Tokenizer&&) = default;
  Tokenizer& operator=(const Tokenizer&) = default;
  Tokenizer& operator=(Tokenizer&&) = default;

  /// `config`, with what `tokenizer_config.json` is to say of truncation.
  [[nodiscard]] Json with_truncation(Json config) const;

  /// An InputError if the vocabulary lacks the token.
  [[nodiscard]] TokenId required(std::string_view token) const;
  /// Longest first, whatever order they were given in.
  [[nodiscard]] const std::vector<AddedToken>& added_tokens() const { return added_; }
  /// An InputError if the vocabulary lacks any of its ids.
  void set_framing(Framing framing);

 private:
  struct Match {
    std::size_t position = 0;
    const AddedToken* token = nullptr;  // Null if there is none; `position` is then the end.
  };

  /// Appends text that has no added tokens, a word at a time, until `ids` holds more than `limit`.
  virtual void append_words(std::string_view text, std::size_t limit, TokenIds& ids) const = 0;

  void append_text(std::string_view text, bool with_special, std::size_t limit,
                   TokenIds& ids) const;
  [[nodiscard]] Match first_added_token(std::string_view text, bool with_special) const;
  [[nodiscard]] bool starts_with(std::string_view text, const AddedToken& token) const;

  std::vector<std::string> tokens_;
  Table ids_;
  std::vector<bool> special_;
  std::vector<AddedToken> added_;
  std::array<bool, 256> starts_added_token_{};  // By byte.
  bool has_added_words_ = false;
  bool lowercase_ = false;
  Framing framing_;
  Truncation truncation_;
};

}  // namespace nlptrain::text
