#include "characters.h"
#include "old_unicode.h"

#include <cstdint>
#include <cstring>

namespace nlptrain::text {
namespace {

// What a first byte asks of those after it. The second's range rules out surrogates, overlong forms
// and values past U+10FFFF.
struct Sequence {
  std::size_t length = 0;
  unsigned char lowest = 0x80;
  unsigned char highest = 0xbf;
};

Sequence sequence_after(unsigned char first) {
  if (first < 0x80) return {1};
  if (first < 0xc2 || first > 0xf4) return {0};
  if (first < 0xe0) return {2};
  if (first == 0xe0) return {3, 0xa0, 0xbf};
  if (first == 0xed) return {3, 0x80, 0x9f};
  if (first < 0xf0) return {3};
  if (first == 0xf0) return {4, 0x90, 0xbf};
  if (first == 0xf4) return {4, 0x80, 0x8f};
  return {4};
}

}  // namespace

std::size_t ascii_prefix(std::string_view text) {
  constexpr std::uint64_t kHighBits = 0x8080808080808080;
  std::size_t at = 0;
  for (std::uint64_t bytes = 0; at + sizeof(bytes) <= text.size(); at += sizeof(bytes)) {
    std::memcpy(&bytes, &text[at], sizeof(bytes));
    if ((bytes & kHighBits) != 0) break;
  }
  while (at < text.size() && is_ascii(text[at])) ++at;
  return at;
}

void append_lowercase(Character character, std::string& text) {
  // The one letter whose lower case is two characters.
  constexpr Character kDottedCapitalI = 0x130;
  constexpr Character kCombiningDot = 0x307;
  append_character(utf8proc_tolower(character), text);
  if (character == kDottedCapitalI) append_character(kCombiningDot, text);
}

std::string_view without_leading_space(std::string_view text, SpaceTest is_blank) {
  for (std::string_view rest = text; !rest.empty() && is_blank(take_character(rest));) text = rest;
  return text;
}

std::string_view without_trailing_space(std::string_view text, SpaceTest is_blank) {
  while (!text.empty()) {
    const std::string_view before = utf8_prefix(text, text.size() - 1);
    std::string_view last = text.substr(before.size());
    if (!is_blank(take_character(last)) || !last.empty()) break;
    text = before;
  }
  return text;
}

std::size_t valid_prefix(std::string_view text) {
  std::size_t at = 0;
  while ((at += ascii_prefix(text.substr(at))) < text.size()) {
    const std::size_t length = sequence_length(text.substr(at));
    if (length != sequence_after(text[at]).length) break;
    at += length;
  }
  return at;
}

std::size_t sequence_length(std::string_view text) {
  Sequence sequence = sequence_after(text.front());
  std::size_t length = 1;
  for (; length < std::min(sequence.length, text.size()); ++length) {
    const auto byte = static_cast<unsigned char>(text[length]);
    if (byte < sequence.lowest || byte > sequence.highest) break;
    sequence = {sequence.length};
  }
  return length;
}

std::string valid_utf8(std::string_view text) {
  std::string valid(take_prefix(text, valid_prefix(text)));
  while (!text.empty()) {
    text.remove_prefix(sequence_length(text));
    valid.append(kReplacementText).append(take_prefix(text, valid_prefix(text)));
  }
  return valid;
}

bool is_punctuation(Character c) {
  if (c < kFirstNonAscii)
    return c > ' ' && c < 0x7f && !is_ascii_alphanumeric(static_cast<char>(c));
  const auto category = unicode_8_category(c);
  return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

bool is_ideograph(Character c) {
  constexpr std::array<std::pair<Character, Character>, 7> kBlocks{{{0x3400, 0x4dbf},
                                                                    {0x4e00, 0x9fff},
                                                                    {0xf900, 0xfaff},
                                                                    {0x20000, 0x2a6df},
                                                                    {0x2a700, 0x2b81f},
                                                                    {0x2b920, 0x2ceaf},
                                                                    {0x2f800, 0x2fa1f}}};
  return std::ranges::any_of(kBlocks,
                             [&](auto block) { return c >= block.first && c <= block.second; });
}

}  // namespace nlptrain::text
