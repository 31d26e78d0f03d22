#include "scripts.h"

#include <utf8proc.h>

#include <array>

namespace nlptrain::metrics {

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
