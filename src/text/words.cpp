#include "nlptrain/text/words.h"

#include <limits>

#include "characters.h"

namespace nlptrain::text {
namespace {

bool stands_alone(std::string_view text, std::size_t byte) {
  std::string_view rest = text.substr(utf8_prefix(text, byte).size());
  const Character character = take_character(rest);
  return is_punctuation(character) || is_ideograph(character);
}

// `last` is the word so far, and `next` the token after it. Neither is empty.
bool begins_word(std::string_view text, Span last, Span next) {
  if (next.begin < last.end) return false;
  for (std::string_view gap = text.substr(last.end, next.begin - last.end); !gap.empty();) {
    if (is_space(take_character(gap))) return true;
  }
  return stands_alone(text, last.end - 1) || stands_alone(text, next.begin);
}

}  // namespace

Span without_spaces(std::string_view text, Span part) {
  const std::string_view whole = text.substr(part.begin, part.end - std::min(part.begin, part.end));
  const std::string_view rest = without_leading_space(whole);
  const std::size_t begin = part.begin + whole.size() - rest.size();
  return {begin, begin + without_trailing_space(rest).size()};
}

Encoding encode_bare(const Tokenizer& tokenizer, std::string_view text) {
  Encoding encoding = tokenizer.encode_with_offsets(text);
  const Framing& framing = tokenizer.framing();
  const auto unframe = [&](auto& list) {
    list.resize(list.size() - framing.after.size());
    list.erase(list.begin(), list.begin() + std::ssize(framing.before));
  };
  unframe(encoding.ids);
  unframe(encoding.offsets);
  for (Span& span : encoding.offsets) span = without_spaces(text, span);
  return encoding;
}

WordTokens find_words(const Tokenizer& tokenizer, std::string_view text) {
  Encoding encoding = encode_bare(tokenizer, text);
  std::vector<Word> words;
  const auto is_blank = [&](std::size_t token) {
    return encoding.offsets[token].begin == encoding.offsets[token].end;
  };
  for (std::size_t token = 0; token < encoding.ids.size(); ++token) {
    const Span span = encoding.offsets[token];
    if (is_blank(token)) continue;
    if (!words.empty() && !begins_word(text, words.back().span, span)) {
      words.back().span.end = std::max(words.back().span.end, span.end);
      continue;
    }
    // A word's space may be a token by itself, which is then its first, as in `encode_words`.
    const bool has_own_space = token > 0 && is_blank(token - 1) && span.begin > 0 &&
                               text[span.begin - 1] == ' ' &&
                               tokenizer.continues_word(encoding.ids[token]);
    words.push_back({span, has_own_space ? token - 1 : token});
  }
  return {std::move(encoding.ids), std::move(words)};
}

WordTokens encode_words(const Tokenizer& tokenizer, const std::vector<std::string>& words) {
  WordTokens encoded;
  std::size_t begin = 0;
  for (const std::string& word : words) {
    const std::size_t first = encoded.ids.size();
    tokenizer.append_past(begin == 0 ? word : " " + word, std::numeric_limits<std::size_t>::max(),
                          encoded.ids);
    if (encoded.ids.size() == first) encoded.ids.push_back(tokenizer.unknown().value_or(0));
    encoded.words.push_back({{begin, begin + word.size()}, first});
    begin += word.size() + 1;
  }
  return encoded;
}

}  // namespace nlptrain::text
