#include "nlptrain/text/wordpiece.h"

#include <fmt/format.h>

#include <algorithm>

#include "characters.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::text {
namespace {

std::size_t character_count(std::string_view text) {
  return std::ranges::count_if(
      text, [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80U; });
}

}  // namespace

WordPiece::WordPiece(WordPieceDefinition definition)
    : Tokenizer(definition.tokens, definition.added, definition.normalisation.lowercase),
      definition_(std::move(definition)),
      unknown_(required(definition_.unknown)) {
  for (TokenId id = 0; id < size(); ++id) {
    if (continues_word(id))
      continuation_ids_[token(id).substr(definition_.continuation_prefix.size())] = id;
    longest_token_ = std::max(longest_token_, token(id).size());
  }
  const TokenId first = required(definition_.first);
  const TokenId separator = required(definition_.separator);
  set_framing({{first}, {separator}, {separator}, /*has_segments=*/true});
  definition_.added = added_tokens();
}

void WordPiece::append_words(std::string_view text, std::size_t limit, TokenIds& ids) const {
  for_each_bert_word(text, definition_.normalisation, [&](std::string_view word) {
    append_word(word, ids);
    return ids.size() <= limit;
  });
}

// Takes the longest known piece again and again. If that gets stuck, the whole word is unknown.
void WordPiece::append_word(std::string_view word, TokenIds& ids) const {
  const std::size_t start = ids.size();
  bool known = word.size() <= definition_.max_word_characters ||
               character_count(word) <= definition_.max_word_characters;
  while (known && !word.empty()) {
    known = false;
    for (std::size_t length = std::min(word.size(), longest_token_); length > 0 && !known;
         --length) {
      const std::string_view piece = word.substr(0, length);
      const auto id = ids.size() == start ? find(piece) : find_continuation(piece);
      if (!id) continue;
      known = true;
      ids.push_back(*id);
      word.remove_prefix(length);
    }
  }
  if (known) return;
  ids.resize(start);
  ids.push_back(unknown_);
}

std::vector<std::string> WordPiece::words_of(const TokenIds& ids) const {
  std::vector<std::string> words;
  for (const TokenId id : ids) {
    const bool continues = continues_word(id);
    if (!continues || words.empty()) words.emplace_back();
    words.back().append(definition_.tokens.at(id),
                        continues ? definition_.continuation_prefix.size() : 0);
  }
  return words;
}

std::string WordPiece::decode(const TokenIds& ids) const {
  return valid_utf8(join(words_of(ids), " "));
}

std::optional<TokenId> WordPiece::find_continuation(std::string_view piece) const {
  const auto found = continuation_ids_.find(piece);
  return found == continuation_ids_.end() ? std::nullopt : std::optional(found->second);
}

bool WordPiece::continues_word(TokenId id) const {
  const std::string& token = definition_.tokens.at(id);
  return token.size() > definition_.continuation_prefix.size() &&
         token.starts_with(definition_.continuation_prefix);
}

std::string WordPiece::fingerprint() const {
  const auto& [clean, split_chinese, strip_accents, lowercase] = definition_.normalisation;
  Hasher hasher;
  hasher.add(fmt::format("wordpiece {} {} {} {} {} {} {} {} {}", clean, split_chinese,
                         strip_accents, lowercase, unknown_, first_id(), separator_id(),
                         definition_.continuation_prefix, definition_.max_word_characters));
  for (const std::string& token : definition_.tokens) hasher.add(token);
  for (const AddedToken& token : definition_.added)
    hasher.add(fmt::format("{} {} {}", token.content, token.special, token.normalised));
  return hasher.hex();
}

}  // namespace nlptrain::text
