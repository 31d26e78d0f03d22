#include "old_unicode.h"

#include <algorithm>
#include <array>
#include <span>

namespace nlptrain::text {
namespace {

struct CharacterRange {
  Character first;
  Character last;
};

// From Unicode's Age property, up to version 17: the marks, punctuation, format characters and
// characters with a decomposition. A range may span others, but none that is older.
constexpr auto kAddedInUnicode9 = std::to_array<CharacterRange>({{0x8d4, 0x8e2},
                                                                 {0x1dfb, 0x1dfb},
                                                                 {0x2e43, 0x2e44},
                                                                 {0xa8c5, 0xa8c5},
                                                                 {0x1123e, 0x1123e},
                                                                 {0x11435, 0x1145d},
                                                                 {0x11660, 0x1166c},
                                                                 {0x11c2f, 0x11cb6},
                                                                 {0x1e000, 0x1e02a},
                                                                 {0x1e944, 0x1e95f},
                                                                 {0x1f23b, 0x1f23b}});
constexpr auto kAddedAfterUnicode9 = std::to_array<CharacterRange>(
    {{0x61d, 0x61d},     {0x7fd, 0x7fd},     {0x890, 0x89f},     {0x8ca, 0x8d3},
     {0x9fd, 0x9fe},     {0xa76, 0xa76},     {0xafa, 0xaff},     {0xb55, 0xb55},
     {0xc04, 0xc04},     {0xc3c, 0xc3c},     {0xc77, 0xc77},     {0xc84, 0xc84},
     {0xcf3, 0xd00},     {0xd3b, 0xd3c},     {0xd81, 0xd81},     {0xeba, 0xeba},
     {0xece, 0xece},     {0x1715, 0x1715},   {0x180f, 0x180f},   {0x1abf, 0x1aeb},
     {0x1b4e, 0x1b4f},   {0x1b7d, 0x1b7f},   {0x1cf7, 0x1cf7},   {0x1df6, 0x1dfa},
     {0x2e45, 0x2e5d},   {0x32ff, 0x32ff},   {0xa7f1, 0xa7f4},   {0xa82c, 0xa82c},
     {0xa8ff, 0xa8ff},   {0xab69, 0xab69},   {0x105c9, 0x105e4}, {0x10781, 0x107ba},
     {0x10d24, 0x10d6e}, {0x10eab, 0x10f89}, {0x11070, 0x11074}, {0x110c2, 0x110cd},
     {0x11145, 0x11146}, {0x111ce, 0x111cf}, {0x11241, 0x11241}, {0x1133b, 0x1133b},
     {0x11383, 0x113e2}, {0x1145a, 0x1145a}, {0x1145e, 0x1145e}, {0x116b9, 0x116b9},
     {0x1182c, 0x1183b}, {0x11930, 0x11aa2}, {0x11b00, 0x11be1}, {0x11d31, 0x11fff},
     {0x12ff1, 0x12ff2}, {0x13430, 0x13455}, {0x1611e, 0x1612f}, {0x16d68, 0x16e9a},
     {0x16f4f, 0x16f4f}, {0x16f7f, 0x16f87}, {0x16fe2, 0x16ff1}, {0x1ccd6, 0x1cf46},
     {0x1e030, 0x1e6f5}, {0x1f16c, 0x1f16c}, {0x1fbf0, 0x1fbf9}});

struct FormerCategory {
  Character character;
  utf8proc_category_t category;
};

// Those that have since become, or ceased to be, punctuation or a non-spacing mark.
constexpr auto kUnicode8Categories =
    std::to_array<FormerCategory>({{0x166d, UTF8PROC_CATEGORY_PO},
                                   {0x1734, UTF8PROC_CATEGORY_MN},
                                   {0x1885, UTF8PROC_CATEGORY_LO},
                                   {0x1886, UTF8PROC_CATEGORY_LO},
                                   {0xa9bd, UTF8PROC_CATEGORY_MC},
                                   {0x111c9, UTF8PROC_CATEGORY_PO},
                                   {0x1171e, UTF8PROC_CATEGORY_MN}});

bool is_among(std::span<const CharacterRange> ranges, Character c) {
  if (c < ranges.front().first) return false;
  const auto found = std::ranges::lower_bound(ranges, c, {}, &CharacterRange::last);
  return found != ranges.end() && found->first <= c;
}

}  // namespace

utf8proc_category_t unicode_8_category(Character c) {
  if (is_among(kAddedInUnicode9, c) || is_newer_than_unicode_9(c)) return UTF8PROC_CATEGORY_CN;
  const auto* const former = std::ranges::find(kUnicode8Categories, c, &FormerCategory::character);
  return former == kUnicode8Categories.end() ? utf8proc_category(c) : former->category;
}

bool is_newer_than_unicode_9(Character c) {
  return is_among(kAddedAfterUnicode9, c);
}

bool is_unicode_9_mark(Character c) {
  // Two Vedic signs have since become letters, and a Sharada sign a mark.
  if (c == 0x1cf2 || c == 0x1cf3) return true;
  if (c == 0x111c9 || is_newer_than_unicode_9(c)) return false;
  const auto category = utf8proc_category(c);
  return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

}  // namespace nlptrain::text
