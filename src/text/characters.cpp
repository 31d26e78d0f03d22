#include "characters.h"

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

std::string_view without_leading_space(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && is_space(take_character(rest));) text = rest;
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty()) {
    const std::string_view before = utf8_prefix(text, text.size() - 1);
    std::string_view last = text.substr(before.size());
    if (!is_space(take_character(last)) || !last.empty()) break;
    text = before;
  }
  return text;
}

void move_valid_utf8(std::string_view& text, std::size_t bytes, std::string& valid) {
  while (!text.empty() && valid.size() < bytes) {
    Sequence sequence = sequence_after(text.front());
    std::size_t length = 1;
    for (; length < std::min(sequence.length, text.size()); ++length) {
      const auto byte = static_cast<unsigned char>(text[length]);
      if (byte < sequence.lowest || byte > sequence.highest) break;
      sequence = {sequence.length};
    }
    valid += length == sequence.length ? text.substr(0, length) : "\ufffd";
    text.remove_prefix(length);
  }
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  move_valid_utf8(text, std::string::npos, valid);
  return valid;
}

}  // namespace nlptrain::text
