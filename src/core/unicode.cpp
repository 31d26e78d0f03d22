#include "nlptrain/core/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "nlptrain/core/strings.h"

namespace nlptrain {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Text that is not UTF-8 stays as it is.
std::string mapped(std::string_view text, int options) {
  if (std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; }))
    return std::string(text);
  utf8proc_uint8_t* result = nullptr;
  const auto length =
      utf8proc_map(bytes_of(text), std::ssize(text), &result,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
  return length < 0 ? std::string(text) : std::string(result, result + length);
}

}  // namespace

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(bytes_of(text), std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

std::vector<CodePoint> code_points_of(std::string_view text) {
  std::vector<CodePoint> characters;
  while (!text.empty()) {
    CodePoint character = 0;
    const auto length = utf8proc_iterate(bytes_of(text), std::ssize(text), &character);
    characters.push_back(length < 0 ? 0xfffd : character);
    text.remove_prefix(std::max<std::ptrdiff_t>(length, 1));
  }
  return characters;
}

void append_code_point(CodePoint character, std::string& text) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(character, bytes.data()));
}

std::string composed(std::string_view text) {
  return mapped(text, 0);
}

std::string case_folded(std::string_view text) {
  return ascii_lowercase(mapped(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE));
}

std::string normalised(std::string_view text) {
  return mapped(text, UTF8PROC_COMPAT);
}

std::string folded(std::string_view text) {
  return ascii_lowercase(trim(mapped(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD)));
}

std::string column_key(std::string_view name) {
  std::string key = folded(name);
  std::erase_if(key, [](char c) { return is_ascii_space(c) || c == '-' || c == '_'; });
  return key;
}

std::vector<std::size_t> character_positions(std::string_view text) {
  std::vector<std::size_t> positions{0};
  positions.reserve(text.size() + 1);
  for (const unsigned char byte : text)
    positions.push_back(positions.back() + ((byte & 0xc0U) == 0x80U ? 0 : 1));
  return positions;
}

std::size_t byte_of_character(const std::vector<std::size_t>& positions, std::size_t character) {
  return static_cast<std::size_t>(std::ranges::upper_bound(positions, character) -
                                  positions.begin()) -
         1;
}

}  // namespace nlptrain
