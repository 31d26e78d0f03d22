#include "nlptrain/text/byte_level_bpe.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "characters.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/hash.h"
#include "nlptrain/text/byte_level_words.h"

namespace nlptrain::text {
namespace {

// A byte that is visible in Latin-1 is spelt as itself. The others take U+0100 onwards, in order.
constexpr std::array<Character, 256> kByteCharacters = [] {
  std::array<Character, 256> characters{};
  Character spare = 0x100;
  for (Character byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    characters[byte] = visible ? byte : spare++;
  }
  return characters;
}();

bool occurs_in_utf8(std::size_t byte) {
  return byte != 0xc0 && byte != 0xc1 && byte <= 0xf4;
}

// A token that is not spelt in byte characters stands for itself.
std::string bytes_of(const std::string& token) {
  std::string bytes;
  for (std::string_view rest = token; !rest.empty();) {
    const auto* const found = std::ranges::find(kByteCharacters, take_character(rest));
    if (found == kByteCharacters.end()) return token;
    bytes += static_cast<char>(found - kByteCharacters.begin());
  }
  return bytes;
}

// Whether `second` can begin inside `first`, other than as a longer match from the same place.
bool can_run_into(std::string_view first, std::string_view second) {
  for (std::size_t at = 0; at < first.size(); ++at) {
    const std::string_view tail = first.substr(at);
    if (tail.starts_with(second) || (at > 0 && second.starts_with(tail))) return true;
  }
  return false;
}

// transformers finds the tokens that are not normalised before the others, and strips white space
// only afterwards. One pass from the left gives the same, unless two tokens compete for some text.
void refuse_competing_tokens(const std::vector<AddedToken>& added) {
  for (const AddedToken& token : added) {
    if (token.normalised && !token.rstrip) continue;
    for (const AddedToken& other : added) {
      const std::string_view text = other.content;
      const bool preempts = !token.normalised && other.normalised &&
                            (can_run_into(text, token.content) ||
                             (token.lstrip && without_trailing_space(text) != text));
      if (preempts || (token.rstrip && without_leading_space(text) != text)) {
        throw InputError("the added tokens {} and {} can overlap, which is not supported",
                         to_line(token.content), to_line(other.content));
      }
    }
  }
}

}  // namespace

std::string byte_token(unsigned char byte) {
  std::string token;
  append_character(kByteCharacters[byte], token);
  return token;
}

ByteLevelBpe::ByteLevelBpe(ByteLevelDefinition definition)
    : Tokenizer(definition.tokens, definition.added, /*lowercase=*/false),
      definition_(std::move(definition)) {
  definition_.added = added_tokens();
  refuse_competing_tokens(definition_.added);
  for (std::size_t byte = 0; byte < byte_ids_.size(); ++byte) {
    const auto id = find(byte_token(byte));
    if (!id && occurs_in_utf8(byte))
      throw InputError("the vocabulary has no token for the byte {:#04x}", byte);
    byte_ids_[byte] = id.value_or(0);
  }
  for (const std::string& token : definition_.tokens) bytes_.push_back(bytes_of(token));
  for (const auto& [left, right] : definition_.merges) {
    const auto left_id = find(left);
    const auto right_id = find(right);
    const auto merged = find(left + right);
    if (!left_id || !right_id || !merged) {
      throw InputError("the merge of {} and {} needs a token that is not in the vocabulary",
                       to_line(left), to_line(right));
    }
    merges_.add(*left_id, *right_id, *merged);
    longest_token_ = std::max(longest_token_, bytes_[*merged].size());
  }
  for (const AddedToken& token : definition_.added) bytes_[required(token.content)] = token.content;
  set_framing(definition_.framing);
}

void ByteLevelBpe::append_words(std::string_view text, std::size_t limit, TokenIds& ids) const {
  const std::size_t enough_bytes = bytes_for(limit, longest_token_);
  TokenIds pieces;
  const auto append_word = [&](std::string_view word) {
    pieces.resize(word.size());
    std::ranges::transform(word, pieces.begin(),
                           [&](unsigned char byte) { return byte_ids_[byte]; });
    merges_.apply(pieces);
    ids.insert(ids.end(), pieces.begin(), pieces.end());
    return ids.size() <= limit;
  };
  for_each_byte_level_word(text, definition_.add_prefix_space, enough_bytes, append_word);
}

std::string ByteLevelBpe::decode(const TokenIds& ids) const {
  std::string bytes;
  for (const TokenId id : ids) bytes += bytes_.at(id);
  return valid_utf8(bytes);
}

std::string ByteLevelBpe::fingerprint() const {
  const auto& [before, between, after, has_segments] = framing();
  Hasher hasher;
  hasher.add(fmt::format("byte-level bpe {} {} {} {} {} {} {}", before, between, after,
                         has_segments, definition_.add_prefix_space, size(),
                         definition_.merges.size()));
  for (const std::string& token : definition_.tokens) hasher.add(token);
  for (const auto& [left, right] : definition_.merges) hasher.add(left).add(right);
  for (const AddedToken& token : definition_.added)
    hasher.add(
        fmt::format("{} {} {} {}", token.content, token.special, token.lstrip, token.rstrip));
  return hasher.hex();
}

}  // namespace nlptrain::text
