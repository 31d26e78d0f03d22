#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "nlptrain/text/merges.h"
#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

using MergeRules = std::vector<std::pair<std::string, std::string>>;  ///< The best first.

inline constexpr const char* kUnknownWord = "<unk>";
inline constexpr const char* kWordEnd = "</w>";

/// Everything that decides a WordTokenizer's output.
struct WordTokenizerDefinition {
  std::vector<std::string> tokens;  ///< By id. With merges, a word's last piece ends in `</w>`.
  std::vector<AddedToken>
      added;          ///< With `[CLS]` and `[SEP]` among them, texts are framed as BERT's.
  MergeRules merges;  ///< None for a vocabulary of whole words.
  bool lowercase = false;
};

/// Cuts text at white space. Each word is then one token, or the pieces that fastBPE and
/// subword-nmt make of it. What the vocabulary lacks is `<unk>`.
class WordTokenizer final : public Tokenizer {
 public:
  explicit WordTokenizer(WordTokenizerDefinition definition);

  /// The words, with a space between each two.
  [[nodiscard]] std::string decode(const TokenIds& ids) const override;
  [[nodiscard]] std::optional<TokenId> unknown() const override { return unknown_; }
  [[nodiscard]] bool is_built_from_corpus() const override { return true; }
  [[nodiscard]] std::string fingerprint() const override;
  void save(const std::filesystem::path& folder, const Json& config) const override;

  [[nodiscard]] const WordTokenizerDefinition& definition() const { return definition_; }

 private:
  void append_words(std::string_view text, std::size_t limit, TokenIds& ids) const override;
  [[nodiscard]] TokenId id_of(std::string_view token) const;

  WordTokenizerDefinition definition_;
  Merges merges_;
  TokenId unknown_;
};

/// Reads the codes of fastBPE, or of subword-nmt from version 0.2.
MergeRules read_bpe_codes(const std::filesystem::path& file);

}  // namespace nlptrain::text
