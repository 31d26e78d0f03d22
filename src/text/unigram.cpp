#include "nlptrain/text/unigram.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "characters.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"

namespace nlptrain::text {
namespace {

std::size_t end_of_character(std::string_view text, std::size_t start) {
  std::string_view rest = text.substr(start);
  take_character(rest);
  return text.size() - rest.size();
}

}  // namespace

Unigram::Unigram(UnigramDefinition definition)
    : Tokenizer(definition.tokens, definition.added, /*lowercase=*/false),
      definition_(std::move(definition)),
      character_map_(definition_.character_map) {
  constexpr double kUnknownPenalty = 10;
  // Far above SentencePiece's 16 characters. Cutting a word takes time in proportion to it.
  constexpr std::size_t kLongestAllowed = 2048;
  definition_.added = added_tokens();
  if (definition_.unknown < 0 || definition_.unknown >= std::ssize(definition_.scores))
    throw InputError("the vocabulary has no id {} for unknown text", definition_.unknown);
  unknown_score_ = std::ranges::min(definition_.scores) - kUnknownPenalty;
  for (TokenId id = 0; id < std::ssize(definition_.scores); ++id)
    longest_piece_ = std::max(longest_piece_, token(id).size());
  if (longest_piece_ > kLongestAllowed)
    throw InputError("a piece has {} bytes, and may have {}", longest_piece_, kLongestAllowed);
  set_framing(definition_.framing);
}

// Viterbi's algorithm. Of equal scores the first found stays, as in `transformers`.
void Unigram::append_pieces(std::string_view word, TokenIds& ids) const {
  struct LastPiece {
    double score = -std::numeric_limits<double>::infinity();
    std::size_t start = 0;
    TokenId id = 0;
  };
  std::vector<LastPiece> best(word.size() + 1);
  best.front().score = 0;
  for (std::size_t start = 0; start < word.size(); start = end_of_character(word, start)) {
    for (std::size_t end = start; end < word.size() && end - start < longest_piece_;) {
      const bool is_one_character = end == start;
      end = end_of_character(word, end);
      const auto id = find(word.substr(start, end - start));
      const bool is_piece = id && *id < std::ssize(definition_.scores) && !is_special(*id);
      if (!is_piece && !is_one_character) continue;
      const double score =
          best[start].score + (is_piece ? definition_.scores[*id] : unknown_score_);
      if (score > best[end].score) best[end] = {score, start, is_piece ? *id : definition_.unknown};
    }
  }

  const auto before = std::ssize(ids);
  for (std::size_t end = word.size(); end > 0; end = best[end].start) {
    const bool joins_unknown = std::ssize(ids) > before && ids.back() == definition_.unknown &&
                               best[end].id == definition_.unknown;
    if (!joins_unknown) ids.push_back(best[end].id);
  }
  std::reverse(ids.begin() + before, ids.end());
}

void Unigram::append_words(std::string_view text, std::size_t limit, TokenIds& ids) const {
  const std::size_t enough_bytes = bytes_for(limit, longest_piece_);
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) append_pieces(word, ids);
    word.clear();
    return ids.size() <= limit;
  };
  character_map_.normalise(text, [&](std::string_view part) {
    while (!part.empty()) {
      const std::string_view from_here = part;
      const bool is_gap = is_space(take_character(part));
      const std::string_view character = from_here.substr(0, from_here.size() - part.size());
      if ((is_gap || character == kWordMark) && !word.empty() && !end_word()) return false;
      if (is_gap) continue;
      if (word.empty()) word = kWordMark;
      if (character != kWordMark && word.size() <= enough_bytes) word += character;
    }
    return true;
  });
  end_word();
}

std::string Unigram::decode(const TokenIds& ids) const {
  std::string text;
  for (std::size_t i = 0; i < ids.size(); ++i)
    text += replace_all(token(ids[i]), kWordMark, i == 0 ? "" : " ");
  return valid_utf8(text);
}

std::string Unigram::tidy(std::string text) const {
  if (!definition_.cleans_spaces) return text;
  for (const std::string_view spaced :
       {" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"})
    text = replace_all(text, spaced, trim(spaced));
  return text;
}

std::string Unigram::fingerprint() const {
  const auto& [before, between, after, has_segments] = framing();
  Hasher hasher;
  hasher.add(fmt::format("unigram {} {} {} {} {} {}", before, between, after, has_segments, size(),
                         definition_.unknown));
  hasher.add(definition_.character_map);
  for (const std::string& token : definition_.tokens) hasher.add(token);
  // SentencePiece's own file has them in single precision.
  const std::vector<float> scores(definition_.scores.begin(), definition_.scores.end());
  hasher.add(std::as_bytes(std::span(scores)));
  for (const AddedToken& token : definition_.added)
    hasher.add(fmt::format("{} {}", token.content, token.special));
  return hasher.hex();
}

}  // namespace nlptrain::text
