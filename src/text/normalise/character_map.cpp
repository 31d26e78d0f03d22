#include "character_map.h"

#include "../base64.h"

namespace nlptrain::text {
namespace {

// A node of a double-array trie, as the Darts-clone library packs it.
struct Node {
  static constexpr std::uint32_t kIsValue = 1U << 31U;

  std::uint32_t bits;

  [[nodiscard]] std::uint32_t label() const { return bits & (kIsValue | 0xffU); }
  [[nodiscard]] bool ends_key() const { return (bits & 0x100U) != 0; }
  [[nodiscard]] std::uint32_t offset() const { return bits >> 10U << ((bits & 0x200U) >> 6U); }
  [[nodiscard]] std::uint32_t value() const { return bits & ~kIsValue; }
};

[[noreturn]] void refuse_damaged_map() {
  throw InputError("the precompiled_charsmap is damaged");
}

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t word = 0;
  for (unsigned i = 0; i < sizeof(word); ++i)
    word |= std::uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return word;
}

// Takes a grapheme off the front of `text`, which is not empty.
std::string_view take_grapheme(std::string_view& text) {
  const std::string_view whole = text;
  utf8proc_int32_t state = 0;
  Character last = take_character(text);
  while (!text.empty()) {
    std::string_view rest = text;
    const Character next = take_character(rest);
    const bool are_ascii = last < kFirstNonAscii && next < kFirstNonAscii && last != '\r';
    if (are_ascii || utf8proc_grapheme_break_stateful(last, next, &state)) break;
    last = next;
    text = rest;
  }
  return whole.substr(0, whole.size() - text.size());
}

}  // namespace

// The trie's size in bytes, the trie, and the replacements.
CharacterMap::CharacterMap(std::string_view compiled) {
  constexpr std::size_t kWord = sizeof(std::uint32_t);
  if (compiled.empty()) return;
  const std::size_t size = compiled.size() < kWord ? 0 : little_endian(compiled);
  if (size == 0 || size % kWord != 0 || size > compiled.size() - kWord) refuse_damaged_map();
  for (std::size_t at = kWord; at <= size; at += kWord)
    trie_.push_back(little_endian(compiled.substr(at)));
  replacements_ = compiled.substr(kWord + size);
  if (valid_utf8(replacements_) != replacements_) refuse_damaged_map();
  for (Character c = 0; c < kFirstNonAscii; ++c)
    is_plain_[c] = c != '\r' && !replacement_of(std::string(1, static_cast<char>(c)));
}

template <class Visit>
void CharacterMap::for_each_rule(std::string_view text, const Visit& visit) const {
  // Real rules span a few characters, but a damaged trie may loop.
  constexpr std::size_t kLongestRule = 256;
  if (trie_.empty()) return;
  std::size_t place = Node{trie_.front()}.offset();
  for (std::size_t size = 1; size <= std::min(text.size(), kLongestRule); ++size) {
    const unsigned char byte = text[size - 1];
    place ^= byte;
    if (byte == 0 || place >= trie_.size() || Node{trie_[place]}.label() != byte) return;
    const Node node{trie_[place]};
    place ^= node.offset();
    if (!node.ends_key() || place >= trie_.size()) continue;
    const std::size_t start = Node{trie_[place]}.value();
    if (start < replacements_.size() && !is_continuation_byte(replacements_[start]) &&
        !visit(Rule{size, replacements_.c_str() + start}))
      return;
  }
}

std::optional<std::string_view> CharacterMap::replacement_of(std::string_view text) const {
  std::optional<std::string_view> replacement;
  for_each_rule(text, [&](const Rule& rule) {
    replacement = rule.replacement;
    return false;
  });
  return replacement;
}

std::optional<CharacterMap::Rule> CharacterMap::longest_rule(std::string_view text) const {
  std::optional<Rule> longest;
  for_each_rule(text, [&](const Rule& rule) {
    if (rule.size == text.size() || !is_continuation_byte(text[rule.size])) longest = rule;
    return true;
  });
  return longest;
}

void CharacterMap::normalise(std::string_view text, Rewriter& out) const {
  // Longer graphemes are taken a character at a time.
  constexpr std::size_t kLongestWhole = 5;
  const auto rewrite = [&](std::string_view part) {
    const auto replacement = replacement_of(part);
    if (!replacement) return false;
    if (replacement->empty()) {
      out.absorb(character_count(part));
    } else {
      out.replace(character_count(part), *replacement);
    }
    return true;
  };
  while (!text.empty()) {
    const std::size_t plain =
        std::ranges::find_if(text, [&](unsigned char byte) { return !is_plain_[byte]; }) -
        text.begin();
    // The last of them may begin a longer grapheme.
    if (plain > 1) out.put(take_prefix(text, plain - 1));
    std::string_view grapheme = take_grapheme(text);
    if (grapheme.size() <= kLongestWhole && rewrite(grapheme)) continue;
    while (!grapheme.empty()) {
      const std::string_view character = take_prefix(grapheme, end_of_character(grapheme, 0));
      if (!rewrite(character)) out.put(character);
    }
  }
}

std::string compiled_map_of(const LargeJson& step) {
  std::optional<std::string> bytes = from_base64(string_at(step, "precompiled_charsmap", ""));
  if (!bytes) refuse_damaged_map();
  return std::move(*bytes);
}

}  // namespace nlptrain::text
