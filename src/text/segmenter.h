#pragma once

#include <functional>
#include <optional>

#include "flat_table.h"
#include "normalise/character_map.h"
#include "sentencepiece.h"

namespace nlptrain::text {

/// Normalises a text and cuts it into pieces exactly as SentencePiece's library does. That differs
/// from the Unigram of `tokenizers` in its use of the character map, and in how ties are broken.
class Segmenter {
 public:
  /// Is given a piece's spelling, and the part of the text that it stands for.
  using Visit = std::function<void(std::string_view piece, Span origin)>;

  /// The model must outlive it.
  explicit Segmenter(const SentencePieceModel& model);

  /// `text` is valid UTF-8. A run that the model lacks is one piece, spelt as it was normalised.
  void cut(std::string_view text, const Visit& visit) const;

 private:
  using Piece = SentencePieceModel::Piece;
  struct Normalised {
    std::string text;
    std::vector<Span> origins;  // By byte.
  };
  struct LastPiece {
    float score = 0;
    bool is_unknown = false;
    std::optional<std::size_t> begin;
  };

  [[nodiscard]] CharacterMap::Rule rule_at(std::string_view text) const;
  [[nodiscard]] Normalised normalise(std::string_view text) const;
  [[nodiscard]] std::vector<LastPiece> best_paths(std::string_view text) const;

  const SentencePieceModel& model_;
  CharacterMap map_;
  FlatTable<std::string_view, const Piece*> pieces_;  // Those that text can spell.
  std::size_t longest_piece_ = 1;
  std::size_t longest_user_piece_ = 0;
  float unknown_score_ = 0;
};

}  // namespace nlptrain::text
