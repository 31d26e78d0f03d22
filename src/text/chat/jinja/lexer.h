#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nlptrain::text::jinja {

struct Lexeme {
  enum class Kind : std::uint8_t {
    kData,  ///< Text outside the tags.
    kName,
    kString,
    kNumber,
    kSign,  ///< An operator, a bracket, or one of `{{`, `}}`, `{%` and `%}`.
    kEnd,
  };

  Kind kind = Kind::kEnd;
  std::string text;
  int line = 1;
};

/// Drops comments, and the white space that `trim_blocks`, `lstrip_blocks` and `-` drop. The last
/// lexeme is kEnd. An InputError starts with the line.
std::vector<Lexeme> lex(std::string_view source);

}  // namespace nlptrain::text::jinja
