#include "string_methods.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "budget.h"
#include "nlptrain/core/error.h"
#include "printing.h"

namespace nlptrain::text::jinja {
namespace {

using Subject = const std::string&;
using Given = const Arguments&;

std::int64_t most_times(const Value& limit) {
  return limit.is_defined() && limit.whole() >= 0 ? limit.whole()
                                                  : std::numeric_limits<std::int64_t>::max();
}

Values split_at_spaces(std::string_view text, std::int64_t most) {
  Values parts;
  while (!(text = stripped(text, Side::kLeft)).empty()) {
    std::string_view rest = std::ssize(parts) < most ? text : "";
    for (std::string_view next = rest; !next.empty() && !is_python_space(take_character(next));)
      rest = next;
    parts.emplace_back(take_prefix(text, text.size() - rest.size()));
  }
  return parts;
}

Values split_at(std::string_view text, std::string_view separator, std::int64_t most) {
  if (separator.empty()) throw InputError("an empty separator is not supported");
  Values parts;
  for (std::size_t at = 0;
       std::ssize(parts) < most && (at = find_text(text, separator)) != std::string::npos;) {
    parts.emplace_back(text.substr(0, at));
    text.remove_prefix(at + separator.size());
  }
  parts.emplace_back(text);
  return parts;
}

Value split_method(Subject text, Given given) {
  const Values a = given.bind({"sep", "maxsplit"});
  return a[0].is_given() ? split_at(text, a[0].text(), most_times(a[1]))
                         : split_at_spaces(text, most_times(a[1]));
}

std::string backwards(const std::string& bytes) {
  Budget::spend(bytes.size());
  return {bytes.rbegin(), bytes.rend()};
}

Value rsplit_method(Subject text, Given given) {
  const Values a = given.bind({"sep", "maxsplit"});
  Values parts = split_at(backwards(text), backwards(a[0].text()), most_times(a[1]));
  std::ranges::reverse(parts);
  for (Value& part : parts) part = backwards(part.text());
  return parts;
}

Value splitlines_method(Subject text, Given given) {
  given.require_none();
  constexpr std::array kBreaks{0xa, 0xb, 0xc, 0xd, 0x1c, 0x1d, 0x1e, 0x85, 0x2028, 0x2029};
  Values lines;
  std::string line;
  for (std::string_view rest = text; !rest.empty();) {
    if (rest.starts_with("\r\n")) rest.remove_prefix(1);
    if (const Character c = take_character(rest); std::ranges::count(kBreaks, c) > 0) {
      lines.emplace_back(std::exchange(line, {}));
    } else {
      append_character(c, line);
    }
  }
  if (!line.empty()) lines.emplace_back(line);
  return lines;
}

Value joined(const std::string& separator, const Values& parts) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Budget::spend(separator.size() + parts[i].text().size());
    if (i > 0) text += separator;
    text += parts[i].text();
  }
  return text;
}

Value replace_method(Subject text, Given given) {
  const Values a = given.bind({"old", "new", "count"});
  return joined(a[1].text(), split_at(text, a[0].text(), most_times(a[2])));
}

template <bool kAtStart>
Value has_affix(Subject text, Given given) {
  const Value affix = given.bind({"affix"})[0];
  return std::ranges::any_of(
      affix.sequence() ? affix.items() : Values{affix}, [&](const Value& one) {
        Budget::spend(one.text().size());
        return kAtStart ? text.starts_with(one.text()) : text.ends_with(one.text());
      });
}

template <bool kAtStart>
Value without_affix(Subject text, Given given) {
  if (!has_affix<kAtStart>(text, given).is_true()) return text;
  const std::size_t size = given.bind({"affix"})[0].text().size();
  return text.substr(kAtStart ? size : 0, text.size() - size);
}

template <Side kSide>
Value strip_method(Subject text, Given given) {
  return stripped(text, kSide, given.bind({"chars"})[0]);
}

Value find_method(Subject text, Given given) {
  const std::size_t at = find_text(text, given.bind({"sub"})[0].text());
  return at == std::string::npos ? -1 : Value(text.substr(0, at)).length();
}

bool has_case(Character c) {
  const auto category = utf8proc_category(c);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

constexpr Character kSharpS = 0xdf;
constexpr Character kCapitalSigma = 0x3a3;

enum class Casing : std::uint8_t { kLower, kUpper, kCapitalised, kTitle };

template <Casing kCasing>
Value recased(Subject text, Given given) {
  given.require_none();
  Budget::spend(text.size(), 8);
  std::string out;
  bool follows_letter = false;
  for (std::string_view rest = text; !rest.empty();) {
    const Character c = take_character(rest);
    const bool is_initial = (kCasing == Casing::kCapitalised && out.empty()) ||
                            (kCasing == Casing::kTitle && !follows_letter);
    std::string_view next = rest;
    if (kCasing == Casing::kUpper && c == kSharpS) {
      out += "SS";
    } else if (kCasing == Casing::kUpper || is_initial) {
      append_character(is_initial ? utf8proc_totitle(c) : utf8proc_toupper(c), out);
    } else if (c == kCapitalSigma && follows_letter &&
               (next.empty() || !has_case(take_character(next)))) {
      out += "ς";
    } else {
      append_lowercase(c, out);
    }
    follows_letter = has_case(c);
  }
  return out;
}

Value format_field(std::string_view name, Given given, std::size_t& unnumbered) {
  const bool is_numbered = name.size() == 1 && is_ascii_digit(name[0]);
  if (name.empty() || is_numbered) {
    const std::size_t index = is_numbered ? name[0] - '0' : unnumbered++;
    if (index < given.positional.size()) return given.positional[index];
  }
  Budget::step(given.named.size());
  for (const auto& [own, value] : given.named) {
    if (own == name) return value;
  }
  throw InputError("the format field {{{}}} is not supported", utf8_prefix(name, 40));
}

Value format_method(Subject text, Given given) {
  std::string out;
  std::size_t unnumbered = 0;
  for (std::string_view rest = text; !rest.empty();) {
    if (rest.starts_with("{{") || rest.starts_with("}}")) {
      out += take_prefix(rest, 2).front();
    } else if (rest.starts_with('{')) {
      const std::size_t end = rest.find('}');
      if (end == std::string::npos) throw InputError("a format field is not closed");
      out +=
          to_text(format_field(take_prefix(rest, end + 1).substr(1, end - 1), given, unnumbered));
    } else {
      out += take_prefix(rest, 1);
    }
  }
  return out;
}

struct StringMethod {
  std::string_view name;
  Value (*call)(Subject, Given);
};

constexpr auto kStringMethods = std::to_array<StringMethod>(
    {{"strip", strip_method<Side::kBoth>},
     {"lstrip", strip_method<Side::kLeft>},
     {"rstrip", strip_method<Side::kRight>},
     {"split", split_method},
     {"rsplit", rsplit_method},
     {"splitlines", splitlines_method},
     {"startswith", has_affix<true>},
     {"endswith", has_affix<false>},
     {"removeprefix", without_affix<true>},
     {"removesuffix", without_affix<false>},
     {"replace", replace_method},
     {"find", find_method},
     {"format", format_method},
     {"lower", recased<Casing::kLower>},
     {"upper", recased<Casing::kUpper>},
     {"capitalize", recased<Casing::kCapitalised>},
     {"title", recased<Casing::kTitle>},
     {"join",
      [](Subject text, Given given) { return joined(text, given.bind({"parts"})[0].items()); }},
     {"count", [](Subject text, Given given) -> Value {
        return std::ssize(split_at(text, given.bind({"sub"})[0].text(), most_times({}))) - 1;
      }}});

}  // namespace

std::string_view stripped(std::string_view text, Side side, const Value& unwanted) {
  const auto goes = [&](std::string_view character) {
    Budget::spend(8);
    return unwanted.is_given() ? find_text(unwanted.text(), character) != std::string::npos
                               : is_python_space(take_character(character));
  };
  while (side != Side::kRight && !text.empty() && goes(text.substr(0, end_of_character(text, 0))))
    text.remove_prefix(end_of_character(text, 0));
  while (side != Side::kLeft && !text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && is_continuation_byte(text[last])) --last;
    if (!goes(text.substr(last))) break;
    text = text.substr(0, last);
  }
  return text;
}

std::size_t find_text(std::string_view text, std::string_view part, std::size_t from) {
  if (part.empty()) return from;
  const auto* found = static_cast<const char*>(
      ::memmem(text.data() + from, text.size() - from, part.data(), part.size()));
  const std::size_t end = found ? found - text.data() : text.size();
  Budget::spend(end - from + part.size());
  return found ? end : std::string::npos;
}

Value call_string_method(std::string_view name, const std::string& text,
                         const Arguments& arguments) {
  const auto* method = std::ranges::find(kStringMethods, name, &StringMethod::name);
  if (method == kStringMethods.end())
    throw InputError("the string method {} is not supported", name);
  Budget::spend(text.size());
  return method->call(text, arguments);
}

std::string_view find_string_method(std::string_view name) {
  const auto* method = std::ranges::find(kStringMethods, name, &StringMethod::name);
  return method == kStringMethods.end() ? "" : method->name;
}

}  // namespace nlptrain::text::jinja
