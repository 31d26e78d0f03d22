#include "nlptrain/text/word_tokenizer.h"

#include "characters.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/text/spaced_words.h"

namespace nlptrain::text {

WordTokenizer::WordTokenizer(WordTokenizerDefinition definition)
    : Tokenizer(definition.tokens, definition.added, definition.lowercase),
      definition_(std::move(definition)),
      unknown_(required(kUnknownWord)) {
  for (const auto& [left, right] : definition_.merges)
    merges_.add(required(left), required(right), required(left + right));
  const auto first = find("[CLS]");
  const auto separator = find("[SEP]");
  if (first && separator && is_special(*first) && is_special(*separator))
    set_framing({{*first}, {*separator}, {*separator}, /*has_segments=*/true});
}

TokenId WordTokenizer::id_of(std::string_view token) const {
  const std::optional<TokenId> id = find(token);
  return id && !is_special(*id) ? *id : unknown_;
}

void WordTokenizer::append_words(std::string_view text, std::size_t limit, TokenIds& ids) const {
  for_each_spaced_word(text, definition_.lowercase, [&](std::string_view word) {
    if (definition_.merges.empty()) {
      ids.push_back(id_of(word));
      return ids.size() <= limit;
    }
    const std::vector<std::string_view> characters = characters_of(word);
    TokenIds pieces;
    pieces.reserve(characters.size());
    for (const std::string_view character : characters) pieces.push_back(id_of(character));
    pieces.back() = id_of(std::string(characters.back()) + kWordEnd);
    merges_.apply(pieces);
    ids.insert(ids.end(), pieces.begin(), pieces.end());
    return ids.size() <= limit;
  });
}

std::string WordTokenizer::decode(const TokenIds& ids) const {
  std::string text;
  for (const TokenId id : ids) {
    const bool is_whole = definition_.merges.empty() || is_special(id);
    text += is_whole ? token(id) + " " : replace_all(token(id), kWordEnd, " ");
  }
  return valid_utf8(trim(text));
}

std::string WordTokenizer::fingerprint() const {
  Hasher hasher;
  hasher.add(definition_.lowercase ? "lower-cased words" : "words");
  for (TokenId id = 0; id < size(); ++id)
    hasher.add(token(id)).add(is_special(id) ? "special" : "");
  for (const auto& [left, right] : definition_.merges) hasher.add(left).add(right);
  return hasher.hex();
}

}  // namespace nlptrain::text
