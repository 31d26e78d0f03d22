#include "segmenter.h"

#include <algorithm>

#include "byte_alphabet.h"
#include "model.h"
#include "nlptrain/text/unigram.h"
#include "normalise/normaliser.h"

namespace nlptrain::text {

Segmenter::Segmenter(const SentencePieceModel& model)
    : model_(model), map_(model.character_map), pieces_(model.pieces.size()) {
  std::optional<float> lowest;
  for (const Piece& piece : model.pieces) {
    if (piece.kind == SentencePieceModel::Kind::kNormal) {
      lowest = std::min(lowest.value_or(piece.score), piece.score);
    } else if (piece.kind == SentencePieceModel::Kind::kUserDefined) {
      longest_user_piece_ = std::max(longest_user_piece_, piece.text.size());
    } else {
      continue;
    }
    pieces_.set(piece.text, &piece);
    longest_piece_ = std::max(longest_piece_, piece.text.size());
  }
  require_short_piece(longest_piece_);
  unknown_score_ = lowest.value_or(0) - kUnknownPenalty;
}

// A piece that the user defined is left as it is.
CharacterMap::Rule Segmenter::rule_at(std::string_view text) const {
  for (std::size_t size = std::min(longest_user_piece_, text.size()); size > 0; --size) {
    const auto* piece = pieces_.find(text.substr(0, size));
    if (piece != nullptr && (*piece)->kind == SentencePieceModel::Kind::kUserDefined)
      return {size, text.substr(0, size)};
  }
  const std::string_view character = text.substr(0, end_of_character(text, 0));
  return map_.longest_rule(text).value_or(CharacterMap::Rule{character.size(), character});
}

Segmenter::Normalised Segmenter::normalise(std::string_view text) const {
  Normalised out;
  const auto put = [&](char byte, Span origin) {
    out.text += byte == ' ' ? kWordMark : std::string_view(&byte, 1);
    out.origins.resize(out.text.size(), origin);
  };
  if (model_.adds_first_mark && !text.empty()) put(' ', {});
  bool follows_space = true;
  for (std::size_t at = 0; at < text.size();) {
    auto [size, replacement] = rule_at(text.substr(at));
    while (model_.squeezes_spaces && follows_space && replacement.starts_with(' '))
      replacement.remove_prefix(1);
    for (const char byte : replacement) put(byte, {at, at + size});
    if (!replacement.empty()) follows_space = replacement.ends_with(' ');
    at += size;
    require_modest_growth(text.size(), out.text.size());
  }
  while (model_.squeezes_spaces && out.text.ends_with(kWordMark))
    out.text.resize(out.text.size() - kWordMark.size());
  return out;
}

// Viterbi's algorithm, by the byte at which a path ends. Rounding breaks ties such as "0" "00"
// against "00" "0", so the sums run over the whole text and have the library's precisions.
std::vector<Segmenter::LastPiece> Segmenter::best_paths(std::string_view text) const {
  constexpr double kUserPiecePenalty = 0.1;
  std::vector<LastPiece> best(text.size() + 1);
  for (std::size_t begin = 0; begin < text.size(); begin = end_of_character(text, begin)) {
    const float before = best[begin].score;
    const auto offer = [&](std::size_t end, double score, bool is_unknown) {
      if (!best[end].begin || score > best[end].score)
        best[end] = {static_cast<float>(score), is_unknown, begin};
    };
    for (std::size_t end = begin; end < text.size() && end - begin < longest_piece_;) {
      const bool is_one_character = end == begin;
      end = end_of_character(text, end);
      if (const auto* piece = pieces_.find(text.substr(begin, end - begin))) {
        const bool is_users = (*piece)->kind == SentencePieceModel::Kind::kUserDefined;
        offer(end, (is_users ? -kUserPiecePenalty : (*piece)->score) + before, false);
      } else if (is_one_character) {
        offer(end, unknown_score_ + before, true);
      }
    }
  }
  return best;
}

void Segmenter::cut(std::string_view text, const Visit& visit) const {
  const Normalised normalised = normalise(text);
  const AlignedText aligned{normalised.text, normalised.origins.data()};
  const std::vector<LastPiece> best = best_paths(aligned.text);
  std::vector<std::size_t> ends;
  for (std::size_t end = aligned.text.size(); end > 0; end = best[end].begin.value_or(0))
    ends.push_back(end);
  for (std::size_t begin = 0; !ends.empty(); ends.pop_back()) {
    const std::size_t end = ends.back();
    const bool is_unknown = best[end].is_unknown;
    if (is_unknown && ends.size() > 1 && best[ends[ends.size() - 2]].is_unknown) continue;
    if (is_unknown && model_.byte_fallback) {
      for (std::size_t at = begin; at < end; ++at)
        visit(fallback_token(static_cast<unsigned char>(aligned.text[at])), aligned.origins[at]);
    } else {
      visit(aligned.slice({begin, end}).text, aligned.origin_of({begin, end}));
    }
    begin = end;
  }
}

}  // namespace nlptrain::text
