#include "offset_trimming.h"

#include "characters.h"

namespace nlptrain::text {

Span trimmed(Span offsets, std::string_view text, std::string_view token, OffsetTrimming trimming,
             bool is_first) {
  constexpr Character kByteLevelSpace = 0x120;
  std::size_t leading = 0;
  std::size_t trailing = 0;
  for (std::size_t seen = 0; !token.empty(); ++seen) {
    const Character c = take_character(token);
    const bool is_blank = c == kByteLevelSpace || is_space(c);
    if (is_blank && leading == seen) ++leading;
    trailing = is_blank ? trailing + 1 : 0;
  }
  if ((is_first || offsets.begin == 0) && trimming.spares_prefix_space && leading == 1) leading = 0;

  // `tokenizers` leaves the end alone if trimming would take it past the start of the text.
  constexpr std::size_t kLongestCharacter = 4;
  if (character_count(text.substr(0, std::min(offsets.end, trailing * kLongestCharacter))) <
      trailing)
    trailing = 0;
  for (; leading > 0 && offsets.begin < offsets.end; --leading)
    offsets.begin = std::min(end_of_character(text, offsets.begin), offsets.end);
  for (; trailing > 0 && offsets.begin < offsets.end; --trailing)
    offsets.end = std::max(utf8_prefix(text, offsets.end - 1).size(), offsets.begin);
  return offsets;
}

}  // namespace nlptrain::text
