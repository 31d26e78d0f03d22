// The steps of Unicode's annex 15 are taken one by one, because utf8proc's whole-text functions do
// not say where a character came from.

#include "normal_forms.h"

#include <span>

#include "../old_unicode.h"

namespace nlptrain::text {
namespace {

struct Part {
  Character character = 0;
  int combining_class = 0;
  int replaces = 0;  // How many old characters; 0 for the later parts of a decomposition.
};
using Parts = std::vector<Part>;

int combining_class_of(Character c) {
  return is_newer_than_unicode_9(c) ? 0 : utf8proc_get_property(c)->combining_class;
}

void decompose(Character c, bool compatibility, Parts& parts) {
  constexpr std::size_t kLongestDecomposition = 18;
  std::array<Character, kLongestDecomposition> characters{c};
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0));
  const std::ptrdiff_t count =
      is_newer_than_unicode_9(c)
          ? 1
          : utf8proc_decompose_char(c, characters.data(), characters.size(), options, nullptr);
  int replaces = 1;
  for (const Character part :
       std::span(characters).first(std::clamp<std::ptrdiff_t>(count, 1, characters.size())))
    parts.push_back({part, combining_class_of(part), std::exchange(replaces, 0)});
}

void order_marks(Parts& parts) {
  const auto is_starter = [](const Part& part) { return part.combining_class == 0; };
  for (auto first = parts.begin(); first != parts.end();) {
    first = std::find_if_not(first, parts.end(), is_starter);
    const auto last = std::find_if(first, parts.end(), is_starter);
    if (last - first > 1) std::ranges::stable_sort(first, last, {}, &Part::combining_class);
    first = last;
  }
}

std::optional<Character> composite_of(Character first, Character second) {
  std::array pair{first, second};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  const bool composes = utf8proc_normalize_utf32(pair.data(), pair.size(), options) == 1;
  return composes && !is_newer_than_unicode_9(pair[0]) ? std::optional(pair[0]) : std::nullopt;
}

void compose(Parts& parts) {
  Part* starter = nullptr;
  std::size_t kept = 0;
  for (const Part part : parts) {
    const bool is_free =
        starter != nullptr &&
        (starter == &parts[kept - 1] || parts[kept - 1].combining_class < part.combining_class);
    if (const auto composite =
            is_free ? composite_of(starter->character, part.character) : std::nullopt) {
      starter->character = *composite;
      starter->replaces += part.replaces;
      continue;
    }
    parts[kept] = part;
    if (part.combining_class == 0) starter = &parts[kept];
    ++kept;
  }
  parts.resize(kept);
}

}  // namespace

void write_normal_form(std::string_view text, NormalForm form, Rewriter& out) {
  Parts parts;
  std::string bytes;
  while (true) {
    // ASCII stays as it is, but its last character may take a mark.
    const std::size_t ascii = ascii_prefix(text);
    out.put(take_prefix(text, ascii == text.size() || ascii == 0 ? ascii : ascii - 1));
    if (text.empty()) return;
    parts.clear();
    while (parts.empty() || (!text.empty() && !is_ascii(text.front())))
      decompose(take_character(text), form.compatibility, parts);
    order_marks(parts);
    if (form.composed) compose(parts);
    for (const Part& part : parts) {
      bytes.clear();
      append_character(part.character, bytes);
      out.replace(part.replaces, bytes);
    }
  }
}

}  // namespace nlptrain::text
