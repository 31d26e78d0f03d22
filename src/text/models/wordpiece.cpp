#include "../characters.h"
#include "../model.h"

namespace nlptrain::text {
namespace {

class WordPieceModel {
 public:
  WordPieceModel(const Definition& definition, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        continuations_(definition.model.size),
        unknown_(unknown_of(definition)),
        max_word_characters_(definition.model.max_word_characters) {
    const std::string& prefix = definition.model.continuation_prefix;
    for (std::size_t id = 0; id < definition.model.size; ++id) {
      const std::string_view token = definition.tokens[id];
      if (token.starts_with(prefix))
        continuations_.set(token.substr(prefix.size()), static_cast<TokenId>(id));
      longest_token_ = std::max(longest_token_, token.size());
    }
  }

  void operator()(std::string_view word, const Pieces& pieces) const {
    const std::size_t held = pieces.ids.size();
    if ((word.size() <= max_word_characters_ || character_count(word) <= max_word_characters_) &&
        cut(word, pieces))
      return;
    if (pieces.spans != nullptr)
      pieces.spans->resize(pieces.spans->size() - (pieces.ids.size() - held));
    pieces.ids.resize(held);
    pieces.add(unknown_, {0, word.size()});
  }

 private:
  [[nodiscard]] bool cut(std::string_view word, const Pieces& pieces) const {
    for (std::size_t begin = 0; begin < word.size();) {
      std::size_t end = std::min(word.size(), begin + longest_token_);
      for (; end > begin; --end) {
        if (end < word.size() && is_continuation_byte(word[end])) continue;
        if (const auto id = find(word.substr(begin, end - begin), begin > 0, pieces.with_special)) {
          pieces.add(*id, {begin, end});
          break;
        }
      }
      if (end == begin) return false;
      begin = end;
    }
    return true;
  }

  [[nodiscard]] std::optional<TokenId> find(std::string_view piece, bool continues,
                                            bool with_special) const {
    if (!continues) return vocabulary_.find_piece(piece, with_special);
    const TokenId* id = continuations_.find(piece);
    if (id == nullptr || !vocabulary_.is_piece(*id, with_special)) return std::nullopt;
    return *id;
  }

  const Vocabulary& vocabulary_;
  FlatTable<std::string_view, TokenId> continuations_;  // Without their prefix.
  TokenId unknown_;
  std::size_t max_word_characters_;
  std::size_t longest_token_ = 0;
};

}  // namespace

Model wordpiece_model(const Definition& definition, const Vocabulary& vocabulary) {
  return WordPieceModel(definition, vocabulary);
}

}  // namespace nlptrain::text
