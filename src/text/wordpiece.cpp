#include "nlptrain/text/wordpiece.h"

#include <algorithm>
#include <limits>

#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::text {
namespace {

std::size_t character_count(std::string_view text) {
  return std::ranges::count_if(
      text, [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80U; });
}

}  // namespace

WordPiece::WordPiece(WordPieceDefinition definition) : definition_(std::move(definition)) {
  ids_.reserve(definition_.tokens.size());
  for (TokenId id = 0; id < size(); ++id) {
    const std::string& token = definition_.tokens[id];
    ids_[token] = id;
    if (continues_word(id))
      continuation_ids_[token.substr(definition_.continuation_prefix.size())] = id;
    longest_token_ = std::max(longest_token_, token.size());
  }
  const auto required = [&](const std::string& token) {
    const auto id = find(token);
    if (!id) throw InputError("the vocabulary has no {} token", token);
    return *id;
  };
  unknown_ = required(definition_.unknown);
  first_ = required(definition_.first);
  separator_ = required(definition_.separator);
  for (const AddedToken& token : definition_.added) required(token.content);
  std::erase_if(definition_.added, [](const AddedToken& token) { return token.content.empty(); });
  // The longest match wins.
  std::ranges::sort(definition_.added, [](const AddedToken& a, const AddedToken& b) {
    return a.content.size() != b.content.size() ? a.content.size() > b.content.size()
                                                : a.content < b.content;
  });
}

TokenIds WordPiece::encode(std::string_view text) const {
  TokenIds ids{first_};
  append(text, /*with_special=*/true, std::numeric_limits<std::size_t>::max(), ids);
  ids.push_back(separator_);
  return ids;
}

bool WordPiece::append_plain(std::string_view text, std::size_t limit, TokenIds& ids) const {
  append(text, /*with_special=*/false, limit, ids);
  if (ids.size() <= limit) return true;
  ids.resize(limit);
  return false;
}

// Stops once `ids` holds more than `limit`.
void WordPiece::append(std::string_view text, bool with_special, std::size_t limit,
                       TokenIds& ids) const {
  const auto append_words = [&](std::string_view stretch) {
    for_each_bert_word(stretch, definition_.normalisation, [&](std::string_view word) {
      append_word(word, ids);
      return ids.size() <= limit;
    });
  };
  const bool any_to_match = std::ranges::any_of(
      definition_.added, [&](const AddedToken& token) { return with_special || !token.special; });
  for (std::size_t at = 0; any_to_match && at < text.size() && ids.size() <= limit;) {
    const AddedToken* token = added_token_at(text.substr(at), with_special);
    if (token == nullptr) {
      ++at;
      continue;
    }
    append_words(text.substr(0, at));
    ids.push_back(ids_.at(token->content));
    text.remove_prefix(at + token->content.size());
    at = 0;
  }
  append_words(text);
}

const AddedToken* WordPiece::added_token_at(std::string_view text, bool with_special) const {
  for (const AddedToken& token : definition_.added) {
    if (token.special && !with_special) continue;
    const bool matches =
        token.normalised && definition_.normalisation.lowercase
            ? ascii_lowercase(text.substr(0, token.content.size())) ==
                  ascii_lowercase(token.content)
            : text.front() == token.content.front() && text.starts_with(token.content);
    if (matches) return &token;
  }
  return nullptr;
}

// Takes the longest known piece again and again. If that gets stuck, the whole word is unknown.
void WordPiece::append_word(std::string_view word, TokenIds& ids) const {
  const std::size_t start = ids.size();
  bool known = word.size() <= definition_.max_word_characters ||
               character_count(word) <= definition_.max_word_characters;
  while (known && !word.empty()) {
    const Table& table = ids.size() == start ? ids_ : continuation_ids_;
    known = false;
    for (std::size_t length = std::min(word.size(), longest_token_); length > 0 && !known;
         --length) {
      const auto piece = table.find(word.substr(0, length));
      known = piece != table.end();
      if (!known) continue;
      ids.push_back(piece->second);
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

std::optional<TokenId> WordPiece::find(std::string_view token) const {
  const auto found = ids_.find(token);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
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
                         strip_accents, lowercase, unknown_, first_, separator_,
                         definition_.continuation_prefix, definition_.max_word_characters));
  for (const std::string& token : definition_.tokens) hasher.add(token);
  for (const AddedToken& token : definition_.added)
    hasher.add(fmt::format("{} {} {}", token.content, token.special, token.normalised));
  return hasher.hex();
}

}  // namespace nlptrain::text
