#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "vocabulary.h"

namespace nlptrain::text {

/// Where a model puts a word's tokens.
struct Pieces {
  TokenIds& ids;
  std::vector<Span>* spans = nullptr;  ///< Within the word. Null if offsets are not wanted.
  bool with_special = true;            ///< Whether text may spell a special token.

  void add(TokenId id, Span span) const {
    ids.push_back(id);
    if (spans != nullptr) spans->push_back(span);
  }
};

/// Cuts a word, which is valid UTF-8 and not empty, into tokens. Thread-safe.
using Model = std::function<void(std::string_view word, const Pieces& pieces)>;

// The arguments of these must outlive the model.

/// Each word is one token.
Model word_level_model(const Definition& definition, const Vocabulary& vocabulary);
/// Takes the longest known piece again and again. If that gets stuck, the whole word is unknown.
Model wordpiece_model(const Definition& definition, const Vocabulary& vocabulary);
/// Starts from the word's characters, and merges neighbours.
Model bpe_model(const Definition& definition, const Vocabulary& vocabulary);
/// Finds the likeliest pieces.
Model unigram_model(const Definition& definition, const Vocabulary& vocabulary);

/// Cuts a whole text, which may begin with a language's code, as `MarianTokenizer` does.
Model marian_model(const Definition& definition, const Vocabulary& vocabulary);

/// How far an unknown character scores below a unigram model's rarest piece.
inline constexpr float kUnknownPenalty = 10;

/// Cutting a text takes time in proportion to the longest piece.
inline void require_short_piece(std::size_t bytes) {
  // Far above SentencePiece's 16 characters.
  constexpr std::size_t kLongestAllowed = 2048;
  if (bytes > kLongestAllowed)
    throw InputError("a piece has {} bytes, and may have {}", bytes, kLongestAllowed);
}

/// For a model that cannot do without one. An InputError if the definition has none.
inline TokenId unknown_of(const Definition& definition) {
  if (!definition.model.unknown) throw InputError("model: it has no token for unknown text");
  return *definition.model.unknown;
}

}  // namespace nlptrain::text
