#include "pattern.h"

#include <array>

namespace nlptrain::text {
namespace {

class LiteralPattern final : public Pattern {
 public:
  explicit LiteralPattern(std::string literal) : literal_(std::move(literal)) {}

  [[nodiscard]] std::optional<Span> find(std::string_view text, std::size_t from) const override {
    const std::size_t at = text.find(literal_, from);
    if (at == std::string_view::npos) return std::nullopt;
    return Span{at, at + literal_.size()};
  }

 private:
  std::string literal_;
};

class CharacterPattern final : public Pattern {
 public:
  explicit CharacterPattern(bool (*matches)(Character)) : matches_(matches) {
    for (Character c = 0; c < std::ssize(may_start_); ++c)
      may_start_[c] = c >= kFirstNonAscii || matches(c);
  }

  [[nodiscard]] std::optional<Span> find(std::string_view text, std::size_t from) const override {
    for (std::size_t at = from; at < text.size(); ++at) {
      if (!may_start_[static_cast<unsigned char>(text[at])]) continue;
      if (is_ascii(text[at])) return Span{at, at + 1};
      std::string_view rest = text.substr(at);
      const bool is_match = matches_(take_character(rest));
      if (is_match) return Span{at, text.size() - rest.size()};
      at = text.size() - rest.size() - 1;
    }
    return std::nullopt;
  }

 private:
  bool (*matches_)(Character);
  std::array<bool, 256> may_start_{};  // By byte.
};

}  // namespace

SharedPattern literal_pattern(std::string text) {
  return std::make_shared<LiteralPattern>(std::move(text));
}

SharedPattern character_pattern(bool (*matches)(Character)) {
  return std::make_shared<CharacterPattern>(matches);
}

SharedPattern pattern_of(const LargeJson& step) {
  const LargeJson& pattern = step.at("pattern");
  if (pattern.contains("Regex")) return regex_pattern(pattern["Regex"].get<std::string>());
  return literal_pattern(pattern.at("String"));
}

}  // namespace nlptrain::text
