#include "nlptrain/text/tokenizer.h"

#include <algorithm>
#include <limits>

#include "characters.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::text {
namespace {

// Ends a text that has only added tokens, and so no word to stop at.
constexpr std::size_t kMaxTokensPastLimit = 1U << 16U;

bool cut_to(std::size_t limit, TokenIds& ids) {
  if (ids.size() <= limit) return true;
  ids.resize(limit);
  return false;
}

}  // namespace

Tokenizer::Tokenizer(std::vector<std::string> tokens, std::vector<AddedToken> added, bool lowercase)
    : tokens_(std::move(tokens)),
      special_(tokens_.size()),
      added_(std::move(added)),
      lowercase_(lowercase) {
  ids_.reserve(tokens_.size());
  for (TokenId id = 0; id < size(); ++id) ids_[tokens_[id]] = id;
  std::erase_if(added_, [](const AddedToken& token) { return token.content.empty(); });
  // The longest match wins.
  std::ranges::sort(added_, [](const AddedToken& a, const AddedToken& b) {
    return a.content.size() != b.content.size() ? a.content.size() > b.content.size()
                                                : a.content < b.content;
  });
  for (const AddedToken& token : added_) {
    special_[required(token.content)] = token.special;
    has_added_words_ = has_added_words_ || !token.special;
    const char first = token.content.front();
    const auto byte = static_cast<unsigned char>(first);
    starts_added_token_[byte] = true;
    if (is_ascii_lower(first)) starts_added_token_[byte - 'a' + 'A'] = true;
    if (is_ascii_upper(first)) starts_added_token_[byte - 'A' + 'a'] = true;
  }
}

void Tokenizer::set_framing(Framing framing) {
  for (const TokenIds& part : {framing.before, framing.between, framing.after}) {
    for (const TokenId id : part) {
      if (id < 0 || id >= size()) throw InputError("the vocabulary has no id {}", id);
    }
  }
  framing_ = std::move(framing);
}

TokenIds Tokenizer::encode(std::string_view text) const {
  TokenIds ids = framing_.before;
  append_past(text, std::numeric_limits<std::size_t>::max(), ids);
  ids.insert(ids.end(), framing_.after.begin(), framing_.after.end());
  return ids;
}

bool Tokenizer::append(std::string_view text, std::size_t limit, TokenIds& ids) const {
  append_past(text, limit, ids);
  return cut_to(limit, ids);
}

bool Tokenizer::append_truncated(std::string_view text, std::size_t limit, TokenIds& ids) const {
  if (!truncation_.keeps_end) return append(text, limit, ids);
  // Far enough back that the cut changes none of the tokens that are kept.
  constexpr std::size_t kLongestToken = 256;
  const std::size_t skipped = text.size() - std::min(text.size(), bytes_for(limit, kLongestToken));
  const std::size_t held = ids.size();
  append_past(text.substr(utf8_prefix(text, skipped).size()),
              std::numeric_limits<std::size_t>::max(), ids);
  const std::size_t excess = ids.size() - std::min(ids.size(), std::max(limit, held));
  const auto first = ids.begin() + static_cast<std::ptrdiff_t>(held);
  ids.erase(first, first + static_cast<std::ptrdiff_t>(excess));
  return excess == 0 && skipped == 0;
}

Json Tokenizer::with_truncation(Json config) const {
  if (truncation_.keeps_end) config["truncation_side"] = "left";
  return config;
}

bool Tokenizer::append_plain(std::string_view text, std::size_t limit, TokenIds& ids) const {
  append_text(text, /*with_special=*/false, limit, ids);
  return cut_to(limit, ids);
}

void Tokenizer::append_past(std::string_view text, std::size_t limit, TokenIds& ids) const {
  append_text(text, /*with_special=*/true, limit, ids);
}

void Tokenizer::append_text(std::string_view text, bool with_special, std::size_t limit,
                            TokenIds& ids) const {
  while (!text.empty()) {
    const auto [position, token] = first_added_token(text, with_special);
    std::string_view words = text.substr(0, position);
    if (token != nullptr && token->lstrip) words = without_trailing_space(words);
    const std::size_t before = ids.size();
    if (!words.empty()) append_words(words, limit, ids);
    if (token == nullptr) return;
    if (ids.size() > limit && (ids.size() > before || ids.size() - limit > kMaxTokensPastLimit))
      return;
    ids.push_back(required(token->content));
    text.remove_prefix(position + token->content.size());
    if (token->rstrip) text = without_leading_space(text);
  }
}

Tokenizer::Match Tokenizer::first_added_token(std::string_view text, bool with_special) const {
  if (!with_special && !has_added_words_) return {text.size()};
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!starts_added_token_[static_cast<unsigned char>(text[at])]) continue;
    for (const AddedToken& token : added_) {
      if ((with_special || !token.special) && starts_with(text.substr(at), token))
        return {at, &token};
    }
  }
  return {text.size()};
}

bool Tokenizer::starts_with(std::string_view text, const AddedToken& token) const {
  if (token.normalised && lowercase_)
    return ascii_lowercase(text.substr(0, token.content.size())) == ascii_lowercase(token.content);
  return text.front() == token.content.front() && text.starts_with(token.content);
}

std::optional<TokenId> Tokenizer::find(std::string_view token) const {
  const auto found = ids_.find(token);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

TokenId Tokenizer::required(std::string_view token) const {
  const auto id = find(token);
  if (!id) throw InputError("the vocabulary has no {} token", token);
  return *id;
}

std::size_t Tokenizer::bytes_for(std::size_t tokens, std::size_t longest_token) {
  // Cutting a word short changes its last few tokens, so a cut lies this far past those wanted.
  constexpr std::size_t kSpareTokens = 512;
  return (std::min<std::size_t>(tokens, std::numeric_limits<TokenId>::max()) + kSpareTokens) *
         longest_token;
}

}  // namespace nlptrain::text
