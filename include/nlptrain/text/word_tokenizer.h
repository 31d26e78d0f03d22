#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "nlptrain/text/tokenizer.h"

namespace nlptrain::text {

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
  /// `described` is the pipeline of `definition`, with the files that it came from.
  WordTokenizer(WordTokenizerDefinition definition, Definition described);

  [[nodiscard]] const WordTokenizerDefinition& definition() const { return definition_; }

 private:
  WordTokenizerDefinition definition_;
};

/// Reads the codes of fastBPE, or of subword-nmt from version 0.2.
MergeRules read_bpe_codes(const std::filesystem::path& file);

}  // namespace nlptrain::text
