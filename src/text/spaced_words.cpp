#include "nlptrain/text/spaced_words.h"

#include "characters.h"

namespace nlptrain::text {

std::string_view take_spaced_word(std::string_view& text) {
  const std::string_view whole = text;
  text = without_leading_space(text);
  for (std::string_view rest = text; !rest.empty() && !is_space(take_character(rest));) text = rest;
  return whole.substr(0, whole.size() - text.size());
}

void for_each_spaced_word(std::string_view text, bool lowercase,
                          const std::function<bool(std::string_view)>& consume) {
  std::string lowered;
  while (!text.empty()) {
    const std::string_view word = without_leading_space(take_spaced_word(text));
    lowered.clear();
    for (std::string_view rest = word; lowercase && !rest.empty();)
      append_lowercase(take_character(rest), lowered);
    if (!word.empty() && !consume(lowercase ? lowered : word)) return;
  }
}

std::size_t last_word_end(std::string_view text) {
  for (const char space : {' ', '\n'}) {
    for (std::size_t at = text.rfind(space); at != std::string_view::npos && at > 0;) {
      const std::size_t end = without_trailing_space(text.substr(0, at)).size();
      if (end > 0 && text[end] == space) return end;
      at = end == 0 ? 0 : text.rfind(space, end);
    }
  }
  return 0;
}

std::vector<std::string_view> characters_of(std::string_view word) {
  std::vector<std::string_view> characters;
  while (!word.empty()) {
    const std::string_view before = word;
    take_character(word);
    characters.push_back(before.substr(0, before.size() - word.size()));
  }
  return characters;
}

}  // namespace nlptrain::text
