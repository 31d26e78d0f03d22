#include <boost/container/small_vector.hpp>

#include "../characters.h"
#include "../model.h"
#include "byte_fallback.h"

namespace nlptrain::text {
namespace {

class UnigramModel {
 public:
  UnigramModel(const Definition& definition, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        scores_(definition.model.scores),
        fallback_(definition, vocabulary),
        unknown_(unknown_of(definition)) {
    if (unknown_ >= std::ssize(scores_))
      throw InputError("the vocabulary has no id {} for unknown text", unknown_);
    unknown_score_ = std::ranges::min(scores_) - kUnknownPenalty;
    for (std::size_t id = 0; id < scores_.size(); ++id)
      longest_piece_ = std::max(longest_piece_, definition.tokens[id].size());
    require_short_piece(longest_piece_);
  }

  void operator()(std::string_view word, const Pieces& pieces) const {
    const Lattice best = best_paths(word, pieces.with_special);
    boost::container::small_vector<std::size_t, 32> ends;
    for (std::size_t end = word.size(); end > 0; end = best[end].begin) ends.push_back(end);
    for (std::size_t begin = 0; !ends.empty(); ends.pop_back()) {
      const std::size_t end = ends.back();
      const TokenId id = best[end].id;
      // Unknown neighbours are one token.
      if (id == unknown_ && ends.size() > 1 && best[ends[ends.size() - 2]].id == unknown_) continue;
      const std::string_view text = word.substr(begin, end - begin);
      if (id == unknown_ && fallback_.covers(text) &&
          !vocabulary_.find_piece(text, pieces.with_special)) {
        for (const char byte : text) pieces.add(fallback_.id_of(byte), {begin, end});
      } else {
        pieces.add(id, {begin, end});
      }
      begin = end;
    }
  }

 private:
  struct LastPiece {
    double score = 0;
    std::size_t begin = 0;
    TokenId id = -1;  // None yet.
  };
  using Lattice = boost::container::small_vector<LastPiece, 32>;  // By the byte that they end at.

  // Viterbi's algorithm. Of equal scores the first found stays, as in `tokenizers`.
  [[nodiscard]] Lattice best_paths(std::string_view word, bool with_special) const {
    Lattice best(word.size() + 1);
    for (std::size_t begin = 0; begin < word.size(); begin = end_of_character(word, begin)) {
      for (std::size_t end = begin; end < word.size() && end - begin < longest_piece_;) {
        const bool is_one_character = end == begin;
        end = end_of_character(word, end);
        const auto id = vocabulary_.find_piece(word.substr(begin, end - begin), with_special);
        if (!id && !is_one_character) continue;
        const double score = best[begin].score + (id ? scores_[*id] : unknown_score_);
        if (best[end].id < 0 || score > best[end].score)
          best[end] = {score, begin, id.value_or(unknown_)};
      }
    }
    return best;
  }

  const Vocabulary& vocabulary_;
  const std::vector<double>& scores_;
  ByteFallback fallback_;
  TokenId unknown_;
  double unknown_score_ = 0;
  std::size_t longest_piece_ = 1;
};

}  // namespace

Model unigram_model(const Definition& definition, const Vocabulary& vocabulary) {
  return UnigramModel(definition, vocabulary);
}

}  // namespace nlptrain::text
