#include "nlptrain/text/readable.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "nlptrain/core/strings.h"

namespace nlptrain::text {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> list) {
  return std::ranges::find(list, word) != list.end();
}

bool is_number(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, is_ascii_digit);
}
bool is_letter(std::string_view word) {
  return word.size() == 1 && is_ascii_letter(word[0]);
}

// Which of its neighbours a word touches.
struct Spacing {
  bool joins_previous = false;
  bool joins_next = false;
};
constexpr Spacing kOpening{.joins_next = true};
constexpr Spacing kClosing{.joins_previous = true};
constexpr Spacing kInner{.joins_previous = true, .joins_next = true};

class Spacer {
 public:
  explicit Spacer(const std::vector<std::string>& words) : words_(words) {}

  // To be called for each word in turn, since quotes alternate.
  Spacing spacing_of(std::ptrdiff_t i) {
    const std::string_view word = at(i);
    if (is_one_of(word, {"'", "’"})) return apostrophe(i);
    if (word == "\"") return toggle(in_double_quotes_);
    if (word == "-") return hyphen(i);
    if (is_one_of(word, {"/", "@", "_"})) return kInner;
    if (is_one_of(word, {"(", "[", "{", "$", "£", "€", "#", "“", "‘", "`"})) return kOpening;
    if (is_one_of(word, {".", ",", ":"})) return is_inside_a_word(i) ? kInner : kClosing;
    return is_one_of(word, {";", "!", "?", "%", ")", "]", "}", "”"}) ? kClosing : Spacing{};
  }

 private:
  [[nodiscard]] std::string_view at(std::ptrdiff_t i) const {
    return i >= 0 && i < std::ssize(words_) ? std::string_view(words_[i]) : std::string_view();
  }

  static Spacing toggle(bool& is_open) {
    is_open = !is_open;
    return is_open ? kOpening : kClosing;
  }

  Spacing apostrophe(std::ptrdiff_t i) {
    if (i > 0 && is_one_of(ascii_lowercase(at(i + 1)), {"s", "t", "d", "m", "ll", "re", "ve"}))
      return kInner;
    if (is_one_of(at(i - 1), {"o", "O"})) return kInner;
    const bool possessive_plural = !in_single_quotes_ && at(i - 1).ends_with('s') &&
                                   std::count(words_.begin() + i, words_.end(), "'") == 1;
    return possessive_plural || at(i) != "'" ? kClosing : toggle(in_single_quotes_);
  }

  // Two hyphens are a dash, which has spaces round it.
  [[nodiscard]] Spacing hyphen(std::ptrdiff_t i) const {
    if (at(i + 1) == "-") return kOpening;
    return at(i - 1) == "-" ? kClosing : kInner;
  }

  // As in 3.5, 1,000, 10:30, u.s. and cnn.com.
  [[nodiscard]] bool is_inside_a_word(std::ptrdiff_t i) const {
    if (is_number(at(i - 1)) && is_number(at(i + 1))) return at(i) != "," || at(i + 1).size() == 3;
    return at(i) == "." && ((is_letter(at(i - 1)) && is_letter(at(i + 1))) ||
                            is_one_of(at(i + 1), {"com", "org", "gov"}));
  }

  const std::vector<std::string>& words_;
  bool in_double_quotes_ = false;
  bool in_single_quotes_ = false;
};

}  // namespace

std::string readable_sentence(const std::vector<std::string>& words) {
  Spacer spacer(words);
  std::string text;
  bool joined = true;
  for (std::ptrdiff_t i = 0; i < std::ssize(words); ++i) {
    const Spacing spacing = spacer.spacing_of(i);
    if (!joined && !spacing.joins_previous) text += ' ';
    text += words[i];
    joined = spacing.joins_next;
  }
  return text;
}

}  // namespace nlptrain::text
