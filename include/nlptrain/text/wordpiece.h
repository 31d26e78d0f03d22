#pragma once

#include <string>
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
};

}  // namespace nlptrain::text
