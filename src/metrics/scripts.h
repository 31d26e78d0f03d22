#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// What scores need to know of writing systems.
namespace nlptrain::metrics {

using CodePoint = std::int32_t;

/// A byte that is no part of a character becomes U+FFFD.
std::vector<CodePoint> code_points_of(std::string_view text);

void append_code_point(CodePoint character, std::string& text);

/// In Unicode's composed form (NFC), in which an accent has one spelling.
std::string composed(std::string_view text);

/// In lower case and in Unicode's compatibility form.
std::string case_folded(std::string_view text);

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
