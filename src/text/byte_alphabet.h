// Byte-level vocabularies spell each byte as a printable character: `Ġ` is a space.

#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace nlptrain::text {

/// The spelling of each byte.
const std::array<std::string, 256>& byte_alphabet();

/// Nothing if the token has a character from outside the alphabet.
std::optional<std::string> bytes_spelt_by(std::string_view token);

/// The token that stands in for a byte under byte fallback, such as `<0x0A>`.
std::string fallback_token(unsigned char byte);
/// The byte that such a token stands for.
std::optional<char> fallback_byte(std::string_view token);

}  // namespace nlptrain::text
