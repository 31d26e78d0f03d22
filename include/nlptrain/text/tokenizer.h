#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::text {

using TokenId = std::int32_t;
using TokenIds = std::vector<TokenId>;
using MergeRules = std::vector<std::pair<std::string, std::string>>;  ///< The best first.

/// A range of bytes in a text.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
  bool operator==(const Span&) const = default;
};

/// Tokens, and the part of the original text that each stands for. The tokens of one character's
/// bytes share its span, and those of the framing have {0, 0}.
struct Encoding {
  TokenIds ids;
  std::vector<Span> offsets;
};

/// How a word is cut into tokens: the `model` of a `tokenizer.json`.
enum class Algorithm : std::uint8_t { kWordLevel, kWordPiece, kBpe, kUnigram };

/// A token that is matched whole in the text, before the text is cut into words.
struct AddedToken {
  std::string content;
  bool special = true;       ///< A marker such as [SEP], not a word.
  bool normalised = false;   ///< Matched in the normalised text, not in the original.
  bool lstrip = false;       ///< Swallows the white space before it.
  bool rstrip = false;       ///< Swallows the white space after it.
  bool single_word = false;  ///< Not matched inside a word.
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

struct Definition;
class Pipeline;

/// The pipeline that a `tokenizer.json` describes: it finds added tokens, normalises the text
/// between them, splits that into words, cuts each word into tokens and frames them. Bytes that are
/// not UTF-8 count as U+FFFD. Thread-safe, and cheap to copy.
class Tokenizer {
 public:
  /// An InputError names any part that is damaged or not supported.
  explicit Tokenizer(Definition definition);
  Tokenizer(const Tokenizer&) = default;
  Tokenizer(Tokenizer&&) = default;
  Tokenizer& operator=(const Tokenizer&) = default;
  Tokenizer& operator=(Tokenizer&&) = default;
  virtual ~Tokenizer() = default;

  /// The text's tokens in their framing. A special token spelt out in the text is taken as such.
  [[nodiscard]] TokenIds encode(std::string_view text) const;
  [[nodiscard]] Encoding encode_with_offsets(std::string_view text) const;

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

  /// What encodes and decodes targets: this tokenizer, unless each language has its own.
  [[nodiscard]] const Tokenizer& for_targets() const;

  /// Valid UTF-8 text, special tokens included. Bytes that form no character become U+FFFD.
  [[nodiscard]] std::string decode(const TokenIds& ids) const;

  /// Decoded text without the spaces that the tokenizer's settings drop, as before a full stop.
  [[nodiscard]] std::string tidy(std::string text) const;

  /// Whether the token's spelling joins it to the one before it: it has WordPiece's `##`, or lacks
  /// the leading space of a byte-level or SentencePiece token. An added token never does.
  [[nodiscard]] bool continues_word(TokenId id) const;

  [[nodiscard]] std::optional<TokenId> find(std::string_view token) const;
  [[nodiscard]] const std::string& token(TokenId id) const;
  [[nodiscard]] TokenId size() const;
  [[nodiscard]] bool is_special(TokenId id) const;
  [[nodiscard]] bool lowercases() const;
  [[nodiscard]] const Framing& framing() const;
  [[nodiscard]] Algorithm algorithm() const;

  /// The token for what the vocabulary lacks, if it can lack anything.
  [[nodiscard]] std::optional<TokenId> unknown() const;
  /// Whether nlptrain made the vocabulary from a training split, whose rare words are meant to be
  /// unknown.
  [[nodiscard]] bool is_built_from_corpus() const;

  [[nodiscard]] const Truncation& truncation() const { return truncation_; }
  void set_truncation(const Truncation& truncation);

  /// Equal for tokenizers that give equal ids, whichever files they came from.
  [[nodiscard]] std::string fingerprint() const;

  /// Writes the files that it was given, byte for byte. It adds `tokenizer.json`, which Marian
  /// cannot have, and BERT's `vocab.txt` or GPT-2's `vocab.json` and `merges.txt`, where they were
  /// not among those. The settings go into `tokenizer_config.json`, with `config` merged over them.
  void save(const std::filesystem::path& folder, const Json& config) const;

 private:
  std::shared_ptr<const Pipeline> pipeline_;
  std::shared_ptr<const Tokenizer> targets_;  // Null if it is this one.
  Truncation truncation_;
};

}  // namespace nlptrain::text
