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
inline constexpr std::string_view kReplacementText = "\ufffd";

constexpr bool is_ascii(char byte) {
  return static_cast<unsigned char>(byte) < kFirstNonAscii;
}

constexpr bool is_continuation_byte(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

/// Where the character that starts at `start` ends, in valid UTF-8.
inline std::size_t end_of_character(std::string_view text, std::size_t start) {
  ++start;
  while (start < text.size() && is_continuation_byte(text[start])) ++start;
  return start;
}

inline std::size_t character_count(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation_byte);
}

/// The length of the ASCII that `text` begins with.
std::size_t ascii_prefix(std::string_view text);

inline std::string_view take_prefix(std::string_view& text, std::size_t bytes) {
  const std::string_view prefix = text.substr(0, bytes);
  text.remove_prefix(prefix.size());
  return prefix;
}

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

void append_lowercase(Character character, std::string& text);

/// Unicode's White_Space property.
inline bool is_space(Character c) {
  if (c < kFirstNonAscii) return is_ascii_space(static_cast<char>(c));
  const auto category = utf8proc_category(c);
  return c == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

/// Python takes more for white space than Unicode does.
inline bool is_python_space(Character c) {
  return is_space(c) || (c >= 0x1c && c <= 0x1f);
}

using SpaceTest = bool (*)(Character);
/// As BERT has them. ASCII symbols such as $ and + count too, though Unicode does not call them
/// punctuation.
bool is_punctuation(Character c);
bool is_ideograph(Character c);

std::string_view without_leading_space(std::string_view text, SpaceTest is_blank = is_space);
std::string_view without_trailing_space(std::string_view text, SpaceTest is_blank = is_space);

/// The length of the valid UTF-8 that `text` begins with.
std::size_t valid_prefix(std::string_view text);
/// The length of the first character, or of one that breaks off, or of a stray byte.
std::size_t sequence_length(std::string_view text);
/// A character that breaks off, and any other stray byte, becomes one U+FFFD, as in Python.
std::string valid_utf8(std::string_view text);

}  // namespace nlptrain::text
