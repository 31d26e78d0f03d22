#include "byte_alphabet.h"

#include <charconv>

#include <fmt/format.h>

#include "characters.h"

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

}  // namespace

const std::array<std::string, 256>& byte_alphabet() {
  static const auto kAlphabet = [] {
    std::array<std::string, 256> alphabet;
    for (std::size_t byte = 0; byte < alphabet.size(); ++byte)
      append_character(kByteCharacters[byte], alphabet[byte]);
    return alphabet;
  }();
  return kAlphabet;
}

std::optional<std::string> bytes_spelt_by(std::string_view token) {
  std::string bytes;
  while (!token.empty()) {
    const auto* const found = std::ranges::find(kByteCharacters, take_character(token));
    if (found == kByteCharacters.end()) return std::nullopt;
    bytes += static_cast<char>(found - kByteCharacters.begin());
  }
  return bytes;
}

std::string fallback_token(unsigned char byte) {
  return fmt::format("<0x{:02X}>", byte);
}

std::optional<char> fallback_byte(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  unsigned char byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace nlptrain::text
