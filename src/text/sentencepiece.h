#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nlptrain::text {

/// What SentencePiece's own file says of a unigram model.
struct SentencePieceModel {
  /// Numbered as in the file.
  enum class Kind : std::uint8_t { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };
  struct Piece {
    std::string text;
    float score = 0;
    Kind kind = Kind::kNormal;
  };

  std::vector<Piece> pieces;
  std::string character_map;  ///< Compiled, or empty.
  bool adds_first_mark = true;
  bool squeezes_spaces = true;
  bool marks_word_starts = true;  ///< Rather than their ends, or nothing.
  bool byte_fallback = false;
  bool has_decoding_rules = false;
};

}  // namespace nlptrain::text
