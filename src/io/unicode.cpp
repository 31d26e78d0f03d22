#include "nlptrain/io/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "nlptrain/core/strings.h"

namespace nlptrain::io {
namespace {

struct Census {
  std::size_t characters = 0;  // Beyond ASCII.
  std::size_t stray_bytes = 0;
};

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

Census census_of(std::string_view text) {
  Census census;
  const utf8proc_uint8_t* bytes = bytes_of(text);
  for (std::ptrdiff_t i = 0; i < std::ssize(text); ++i) {
    if (bytes[i] < 0x80) continue;
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(bytes + i, std::ssize(text) - i, &character);
    ++(length < 0 ? census.stray_bytes : census.characters);
    i += std::max<std::ptrdiff_t>(length - 1, 0);
  }
  return census;
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
}

bool is_utf8(std::string_view text) {
  return census_of(text).stray_bytes == 0;
}

bool is_mostly_utf8(std::string_view line) {
  const Census census = census_of(line);
  return census.characters > census.stray_bytes;
}

std::string folded(std::string_view text) {
  if (is_ascii(text)) return ascii_lowercase(trim(text));
  constexpr int kOptions = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD;
  utf8proc_uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(bytes_of(text), std::ssize(text), &mapped,
                                   static_cast<utf8proc_option_t>(kOptions));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  if (length < 0) return ascii_lowercase(trim(text));
  return std::string(
      trim({reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(length)}));
}

std::string column_key(std::string_view name) {
  std::string key = folded(name);
  std::erase_if(key, [](char c) { return is_ascii_space(c) || c == '-' || c == '_'; });
  return key;
}

}  // namespace nlptrain::io
