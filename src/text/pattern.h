#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "characters.h"
#include "json_values.h"

namespace nlptrain::text {

/// Something to look for in valid UTF-8. Thread-safe.
class Pattern {
 public:
  Pattern() = default;
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  virtual ~Pattern() = default;

  /// The first match that begins at or after `from`.
  [[nodiscard]] virtual std::optional<Span> find(std::string_view text, std::size_t from) const = 0;

  /// Calls `visit(span, is_match)` for the matches and the gaps between them, in order, until it
  /// returns false. A match may be empty, but not right after another.
  template <class Visit>
  [[nodiscard]] bool partition(std::string_view text, const Visit& visit) const {
    std::size_t done = 0;
    bool has_matched = false;
    for (std::size_t from = 0; from <= text.size();) {
      const std::optional<Span> match = find(text, from);
      if (!match) break;
      if (has_matched && match->end == done) {
        from = end_of_character(text, from);
        continue;
      }
      if (match->begin > done && !visit(Span{done, match->begin}, false)) return false;
      if (!visit(*match, true)) return false;
      from = done = match->end;
      has_matched = true;
      if (done == text.size()) break;
    }
    return done == text.size() || visit(Span{done, text.size()}, false);
  }
};

using SharedPattern = std::shared_ptr<const Pattern>;

SharedPattern literal_pattern(std::string text);
/// Matches one character at a time.
SharedPattern character_pattern(bool (*matches)(Character));
/// In Oniguruma's syntax, as `tokenizer.json` has it. An InputError names what is not supported.
SharedPattern regex_pattern(std::string_view expression);
/// The `pattern` of a step: `{"String": ...}` or `{"Regex": ...}`.
SharedPattern pattern_of(const LargeJson& step);

/// What `\w` means in Rust, for use between brackets.
inline constexpr std::string_view kWordCharacters =
    R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\x{200c}\x{200d}\x{24b6}-\x{24e9})"
    R"(\x{1f130}-\x{1f149}\x{1f150}-\x{1f169}\x{1f170}-\x{1f189})";

}  // namespace nlptrain::text
