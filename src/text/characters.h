#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "nlptrain/core/strings.h"

namespace nlptrain::text {

using Character = utf8proc_int32_t;

constexpr Character kReplacement = 0xfffd;
constexpr Character kFirstNonAscii = 0x80;

/// Takes one character off the front of `text`, or else one byte, as U+FFFD.
inline Character take_character(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  Character character = bytes[0];
  const auto length =
      character < kFirstNonAscii ? 1 : utf8proc_iterate(bytes, std::ssize(text), &character);
  text.remove_prefix(std::max<std::ptrdiff_t>(length, 1));
  return length < 0 ? kReplacement : character;
}

inline void append_character(Character character, std::string& text) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(character, bytes.data()));
}

/// Unicode's White_Space property.
inline bool is_space(Character c) {
  if (c < kFirstNonAscii) return is_ascii_space(static_cast<char>(c));
  const auto category = utf8proc_category(c);
  return c == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

/// Moves characters from the front of `text` until `valid` holds `bytes` bytes or `text` is empty.
/// A character that breaks off, and any other stray byte, becomes one U+FFFD, as in Python.
void move_valid_utf8(std::string_view& text, std::size_t bytes, std::string& valid);
/// The whole text, mended in the same way.
std::string valid_utf8(std::string_view text);

}  // namespace nlptrain::text
