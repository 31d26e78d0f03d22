#include "scripts.h"

#include <utf8proc.h>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

namespace nlptrain::metrics {

std::vector<CodePoint> code_points_of(std::string_view text) {
  std::vector<CodePoint> characters;
  while (!text.empty()) {
    CodePoint character = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         std::ssize(text), &character);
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
  if (text.empty()) return {};
  utf8proc_uint8_t* bytes = nullptr;
  const auto length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  return length < 0 ? std::string(text) : std::string(bytes, bytes + length);
}

std::string case_folded(std::string_view text) {
  std::string whole(text);
  std::ranges::replace(whole, '\0', ' ');
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(whole.c_str())), std::free);
  return folded ? reinterpret_cast<const char*>(folded.get()) : whole;
}

bool is_letter_or_digit(CodePoint character) {
  const char kind = *utf8proc_category_string(character);
  return kind == 'L' || kind == 'N';
}

bool is_mark(CodePoint character) {
  return *utf8proc_category_string(character) == 'M';
}

Script script_of(CodePoint character) {
  struct Block {
    CodePoint first;
    CodePoint last;
    Script script;
  };
  using enum Script;
  constexpr std::array<Block, 12> kBlocks{{{0, 0x7f, kAscii},
                                           {0x80, 0x2ff, kLatin},
                                           {0xe00, 0xeff, kOtherUnspaced},
                                           {0x1000, 0x109f, kOtherUnspaced},
                                           {0x1780, 0x17ff, kOtherUnspaced},
                                           {0x1e00, 0x1eff, kLatin},
                                           {0x3005, 0x3007, kHan},
                                           {0x3040, 0x30ff, kKana},
                                           {0x3400, 0x9fff, kHan},
                                           {0xf900, 0xfaff, kHan},
                                           {0xff66, 0xff9f, kKana},
                                           {0x20000, 0x3ffff, kHan}}};
  for (const auto& [first, last, script] : kBlocks) {
    if (character >= first && character <= last) return script;
  }
  return kOther;
}

}  // namespace nlptrain::metrics
