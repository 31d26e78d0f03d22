// Runs Oniguruma's regular expressions with PCRE2.

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "pattern.h"

namespace nlptrain::text {
namespace {

// Spelt out, because PCRE2's \s also takes U+180E, which Unicode's does not.
constexpr std::string_view kWhiteSpace = R"(\t-\r\x85\p{Z})";

// Lets through only what the two libraries read alike, or can be made to.
class RegexTranslator {
 public:
  explicit RegexTranslator(std::string_view expression) : rest_(expression) {}

  std::string translate() {
    while (!rest_.empty()) {
      if (rest_.starts_with('\\')) {
        escape();
      } else if (in_class_) {
        class_member();
      } else {
        plain();
      }
    }
    return translated_;
  }

 private:
  [[noreturn]] void refuse(std::size_t bytes) const {
    throw InputError("{} is not supported", utf8_prefix(rest_, bytes));
  }

  void copy(std::size_t bytes) { translated_ += take_prefix(rest_, bytes); }
  void substitute(std::size_t bytes, std::string_view text) {
    take_prefix(rest_, bytes);
    translated_ += text;
  }

  void escape() {
    if (rest_.size() < 2) refuse(1);
    const char letter = rest_[1];
    // The length of an escape such as \p{L}, or 0.
    const std::size_t braced = rest_.substr(2).starts_with('{') ? rest_.find('}') + 1 : 0;
    if (letter == 's') {
      substitute(2, in_class_ ? std::string(kWhiteSpace) : fmt::format("[{}]", kWhiteSpace));
    } else if (letter == 'S') {
      substitute(2, in_class_ ? R"(\P{White_Space})" : fmt::format("[^{}]", kWhiteSpace));
    } else if (letter == 'u') {
      substitute(6, fmt::format(R"(\x{{{}}})", rest_.substr(2, 4)));
    } else if ((letter == 'p' || letter == 'P') && braced > 0) {
      // A longer name than a category's is a script, which alone would mean its extensions too.
      constexpr std::size_t kCategoryBytes = std::string_view(R"(\p{Lu})").size();
      copy(3);
      if (braced > kCategoryBytes) translated_ += "sc=";
      copy(braced - 3);
    } else if (letter == 'x' && braced > 0) {
      copy(braced);
    } else if (!is_ascii_alphanumeric(letter) ||
               std::string_view("tnrfdDAzx").find(letter) != std::string_view::npos) {
      copy(2);
    } else {
      refuse(2);
    }
  }

  // Oniguruma nests and intersects classes.
  void class_member() {
    if (rest_.starts_with('[')) throw InputError("a class within a class is not supported");
    if (rest_.starts_with("&&")) refuse(2);
    in_class_ = !rest_.starts_with(']');
    copy(1);
  }

  void plain() {
    // After a count, + repeats it in Oniguruma and makes it possessive in PCRE2.
    if (rest_.starts_with("}+") || rest_.starts_with("{,") || rest_.starts_with("(*")) refuse(2);
    if (rest_.starts_with("(?") && !opens_common_group()) refuse(3);
    in_class_ = rest_.starts_with('[');
    for (const std::string_view opening : {"[^]", "[]"}) {
      if (!rest_.starts_with(opening)) continue;
      copy(opening.size());
      return;
    }
    copy(1);
  }

  [[nodiscard]] bool opens_common_group() const {
    constexpr std::array kOpenings{"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"};
    return std::ranges::any_of(kOpenings,
                               [&](const char* text) { return rest_.starts_with(text); });
  }

  std::string_view rest_;
  std::string translated_;
  bool in_class_ = false;
};

std::string regex_error(int status) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(status, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

class RegexPattern final : public Pattern {
 public:
  explicit RegexPattern(const std::string& expression) {
    int status = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(),
                              PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                              &status, &offset, nullptr));
    if (!code_) throw InputError("{}", regex_error(status));
    // Where executable memory is forbidden this fails, and the pattern is interpreted.
    is_compiled_ = pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE) == 0;
  }

  [[nodiscard]] std::optional<Span> find(std::string_view text, std::size_t from) const override {
    thread_local const MatchData kMatch(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    if (!kMatch) throw std::bad_alloc();
    const auto run = [&](auto* match, std::uint32_t options) {
      return match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                   options | PCRE2_NO_UTF_CHECK, kMatch.get(), nullptr);
    };
    int status = is_compiled_ ? run(pcre2_jit_match, 0) : PCRE2_ERROR_JIT_STACKLIMIT;
    if (status == PCRE2_ERROR_JIT_STACKLIMIT) status = run(pcre2_match, PCRE2_NO_JIT);
    if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
    if (status < 0)
      throw InputError("the tokenizer's pattern fails on this text: {}", regex_error(status));
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(kMatch.get());
    return Span{ends[0], ends[1]};
  }

 private:
  using MatchData = std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)>;

  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code_{nullptr, pcre2_code_free};
  bool is_compiled_ = false;
};

}  // namespace

SharedPattern regex_pattern(std::string_view expression) {
  return blaming(fmt::format("the pattern {}", to_line(utf8_prefix(expression, 60))), [&] {
    return std::make_shared<RegexPattern>(RegexTranslator(expression).translate());
  });
}

}  // namespace nlptrain::text
