#include "lexer.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "nlptrain/core/error.h"
#include "string_methods.h"

namespace nlptrain::text::jinja {
namespace {

bool is_name_character(char c) {
  return is_ascii_alphanumeric(c) || c == '_';
}

class Lexer {
 public:
  explicit Lexer(std::string_view source)
      : source_(replace_all(replace_all(source, "\r\n", "\n"), "\r", "\n")), rest_(source_) {
    if (rest_.ends_with('\n')) rest_.remove_suffix(1);
  }

  std::vector<Lexeme> run() {
    while (!rest_.empty()) {
      read_data(next_tag(0));
      if (rest_.starts_with("{#")) {
        skip_comment();
      } else if (const std::size_t size = size_of_tag(rest_, "raw"); size > 0) {
        read_raw(size);
      } else if (!rest_.empty()) {
        read_tag();
      }
    }
    add(Lexeme::Kind::kEnd, "");
    return std::move(lexemes_);
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError("line {}: {}", line_, cause);
  }

  std::string_view take(std::size_t bytes) {
    const std::string_view taken = take_prefix(rest_, bytes);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    return taken;
  }

  void skip_space() { take(rest_.size() - stripped(rest_, Side::kLeft).size()); }

  void add(Lexeme::Kind kind, std::string_view text) {
    lexemes_.push_back({kind, std::string(text), line_});
  }

  [[nodiscard]] char at(std::size_t index) const {
    return index < rest_.size() ? rest_[index] : '\0';
  }

  [[nodiscard]] std::size_t next_tag(std::size_t from) const {
    for (; (from = rest_.find('{', from)) != std::string::npos; ++from) {
      if (const char next = at(from + 1); next == '{' || next == '%' || next == '#') return from;
    }
    return rest_.size();
  }

  // The size of `{% word %}` if the text starts with that, and otherwise 0.
  static std::size_t size_of_tag(std::string_view text, std::string_view word) {
    if (!text.starts_with("{%")) return 0;
    std::string_view rest = text.substr(2);
    if (rest.starts_with('-') || rest.starts_with('+')) rest.remove_prefix(1);
    rest = stripped(rest, Side::kLeft);
    if (take_prefix(rest, word.size()) != word) return 0;
    rest = stripped(rest, Side::kLeft);
    if (rest.starts_with('-') || rest.starts_with('+')) rest.remove_prefix(1);
    return rest.starts_with("%}") ? text.size() - rest.size() + 2 : 0;
  }

  // Up to a tag, or to the end.
  void read_data(std::size_t size) {
    const bool starts_line = rest_.data() == source_.data() || *(rest_.data() - 1) == '\n';
    std::string_view data = take(size);
    if (at(2) == '-') {
      data = stripped(data, Side::kRight);
    } else if (!rest_.empty() && at(1) != '{' && at(2) != '+') {
      const std::size_t line_start = data.rfind('\n') + 1;
      if ((line_start > 0 || starts_line) && stripped(data.substr(line_start), Side::kLeft).empty())
        data = data.substr(0, line_start);
    }
    if (!data.empty()) add(Lexeme::Kind::kData, data);
  }

  void skip_past_tag(std::size_t size, bool trims) {
    const std::string_view tag = take(size);
    const char control = size > 2 ? tag[size - 3] : ' ';
    if (control == '-') {
      skip_space();
    } else if (trims && control != '+' && rest_.starts_with('\n')) {
      take(1);
    }
  }

  void skip_comment() {
    take(at(2) == '-' || at(2) == '+' ? 3 : 2);
    const std::size_t end = rest_.find("#}");
    if (end == std::string::npos) fail("a comment is not closed");
    skip_past_tag(end + 2, /*trims=*/true);
  }

  void read_raw(std::size_t size) {
    skip_past_tag(size, /*trims=*/false);
    std::size_t end = next_tag(0);
    for (; size_of_tag(rest_.substr(end), "endraw") == 0; end = next_tag(end + 1)) {
      if (end == rest_.size()) fail("expected endraw");
    }
    read_data(end);
    skip_past_tag(size_of_tag(rest_, "endraw"), /*trims=*/true);
  }

  void read_tag() {
    const bool is_block = at(1) == '%';
    const std::string_view closing = is_block ? "%}" : "}}";
    add(Lexeme::Kind::kSign, take(2));
    if (at(0) == '-' || at(0) == '+') take(1);
    // The end of a dict within a dict does not end the tag.
    for (int braces = 0;;) {
      skip_space();
      if (rest_.empty()) fail(fmt::format("expected {}", closing));
      const std::size_t control = at(0) == '-' || (is_block && at(0) == '+') ? 1 : 0;
      if (braces == 0 && rest_.substr(control).starts_with(closing)) {
        add(Lexeme::Kind::kSign, closing);
        skip_past_tag(control + 2, is_block);
        return;
      }
      if (at(0) == '{') ++braces;
      if (at(0) == '}') --braces;
      read_lexeme();
    }
  }

  void read_lexeme() {
    constexpr std::array<std::string_view, 6> kPairs{"//", "**", "==", "!=", "<=", ">="};
    const char first = at(0);
    if (first == '"' || first == '\'') {
      read_string();
    } else if (is_ascii_digit(first)) {
      read_number();
    } else if (is_name_character(first)) {
      constexpr std::ptrdiff_t kLongestName = 200;
      const auto size = std::ranges::find_if_not(rest_, is_name_character) - rest_.begin();
      if (size > kLongestName) fail("a name is too long");
      add(Lexeme::Kind::kName, take(size));
    } else {
      const bool is_pair = std::ranges::count(kPairs, rest_.substr(0, 2)) > 0;
      add(Lexeme::Kind::kSign, take(is_pair ? 2 : end_of_character(rest_, 0)));
    }
  }

  void read_number() {
    std::size_t end = 0;
    const auto skip_digits_after = [&](std::size_t marks) {
      if (!is_ascii_digit(at(end + marks))) return;
      for (end += marks; is_ascii_digit(at(end)) || at(end) == '_';) ++end;
    };
    skip_digits_after(0);
    // In `a.0.1` they are indices.
    if (lexemes_.back().text != ".") {
      if (at(end) == '.') skip_digits_after(1);
      if (at(end) == 'e' || at(end) == 'E')
        skip_digits_after(at(end + 1) == '-' || at(end + 1) == '+' ? 2 : 1);
    }
    add(Lexeme::Kind::kNumber, replace_all(take(end), "_", ""));
  }

  void read_string() {
    const char quote = take(1).front();
    std::string text;
    while (!rest_.starts_with(quote)) {
      if (rest_.size() < 2) fail("a string is not closed");
      if (const char c = take(1).front(); c == '\\') {
        read_escape(text);
      } else {
        text += c;
      }
    }
    take(1);
    add(Lexeme::Kind::kString, text);
  }

  void read_escape(std::string& text) {
    constexpr std::string_view kLetters = "ntrabfv\\'\"";
    constexpr std::string_view kMeanings = "\n\t\r\a\b\f\v\\'\"";
    const char letter = at(0);
    if (const std::size_t known = kLetters.find(letter); known != std::string::npos) {
      text += kMeanings[known];
      take(1);
    } else if (const std::size_t width = std::string_view("xuU").find(letter);
               width != std::string::npos) {
      take(1);
      read_code(std::size_t{2} << width, 16, text);
    } else if (letter >= '0' && letter <= '7') {
      read_code(std::min<std::size_t>(rest_.substr(0, 3).find_first_not_of("01234567"), 3), 8,
                text);
    } else if (letter == 'N' || !is_ascii(letter)) {
      fail("this escape in a string is not supported");
    } else if (letter == '\n') {
      take(1);
    } else {
      text += '\\';
    }
  }

  void read_code(std::size_t size, int base, std::string& text) {
    const std::string_view digits = take(size);
    Character code = -1;
    if (std::from_chars(digits.begin(), digits.end(), code, base).ptr != digits.end() || code < 0 ||
        !utf8proc_codepoint_valid(code))
      fail("an escape in a string is no character");
    append_character(code, text);
  }

  std::string source_;
  std::string_view rest_;
  int line_ = 1;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> lex(std::string_view source) {
  return Lexer(source).run();
}

}  // namespace nlptrain::text::jinja
