#pragma once

#include <cstdint>

#include "nlptrain/core/unicode.h"

/// What scores need to know of writing systems.
namespace nlptrain::metrics {

bool is_letter_or_digit(CodePoint character);
bool is_mark(CodePoint character);

enum class Script : std::uint8_t {
  kAscii,
  kLatin,  ///< Beyond ASCII.
  kHan,
  kKana,
  kOtherUnspaced,  ///< Thai, Lao, Myanmar and Khmer, which have no spaces between words either.
  kOther,
};

/// Of a letter or a digit.
Script script_of(CodePoint character);

constexpr bool is_unspaced(Script script) {
  return script == Script::kHan || script == Script::kKana || script == Script::kOtherUnspaced;
}

}  // namespace nlptrain::metrics
