#include "nlptrain/text/sentences.h"

#include <algorithm>
#include <array>

#include "nlptrain/core/strings.h"

namespace nlptrain::text {
namespace {

using namespace std::string_view_literals;

constexpr std::array kClosers{"\""sv, "'"sv, ")"sv, "]"sv, "”"sv, "’"sv};
constexpr std::array kOpeners{"\""sv, "'"sv, "`"sv, "("sv, "["sv, "“"sv, "‘"sv};
// Tokenised text sets its closers apart, and spells them unlike its openers.
constexpr std::array kLoneClosers{"''"sv, "'"sv, ")"sv, "-rrb-"sv, "-RRB-"sv};

// clang-format off
constexpr std::array kAbbreviations{
    "adm"sv, "apr"sv, "aug"sv, "ave"sv, "blvd"sv, "brig"sv, "bros"sv, "capt"sv, "cmdr"sv, "co"sv,
    "col"sv, "corp"sv, "cpl"sv, "dec"sv, "dept"sv, "det"sv, "dr"sv, "feb"sv, "fig"sv, "ft"sv,
    "gen"sv, "gov"sv, "hon"sv, "inc"sv, "jan"sv, "jr"sv, "lt"sv, "ltd"sv, "maj"sv, "mr"sv, "mrs"sv,
    "ms"sv, "mt"sv, "nov"sv, "oct"sv, "pfc"sv, "ph.d"sv, "prof"sv, "pvt"sv, "rep"sv, "reps"sv,
    "rev"sv, "sen"sv, "sens"sv, "sep"sv, "sept"sv, "sgt"sv, "spc"sv, "sr"sv, "st"sv, "supt"sv,
    "vol"sv, "vs"sv};
// clang-format on

// After "U.S." and the like, a capital alone proves nothing, but these words rarely follow a name.
constexpr std::array kSentenceStarters{"A"sv,   "But"sv,  "He"sv,  "However,"sv, "In"sv,   "It"sv,
                                       "She"sv, "That"sv, "The"sv, "They"sv,     "This"sv, "We"sv};

bool is_listed(std::string_view word, const auto& list) {
  return std::ranges::find(list, word) != list.end();
}

std::string_view without_closers(std::string_view word) {
  while (true) {
    const auto* closer =
        std::ranges::find_if(kClosers, [&](auto mark) { return word.ends_with(mark); });
    if (closer == kClosers.end()) return word;
    word.remove_suffix(closer->size());
  }
}

std::string_view without_openers(std::string_view word) {
  while (true) {
    const auto* opener =
        std::ranges::find_if(kOpeners, [&](auto mark) { return word.starts_with(mark); });
    if (opener == kOpeners.end()) return word;
    word.remove_prefix(opener->size());
  }
}

// A listed abbreviation, an initial, or letters with dots between them; `stem` lacks the last dot.
bool is_abbreviation(std::string_view stem) {
  const bool ends_in_lone_letter = !stem.empty() && is_ascii_letter(stem.back()) &&
                                   (stem.size() == 1 || stem[stem.size() - 2] == '.');
  return ends_in_lone_letter || is_listed(ascii_lowercase(stem), kAbbreviations);
}

bool ends_sentence(std::string_view word, std::string_view next, bool has_capitals) {
  word = without_openers(without_closers(word));
  if (word.empty() || ".?!"sv.find(word.back()) == std::string_view::npos) return false;
  if (word == ".") return true;
  next = without_openers(next);
  if (word.back() == '.') {
    const std::string_view stem = word.substr(0, word.size() - 1);
    if (is_abbreviation(stem)) return is_listed(next, kSentenceStarters);
    if (ascii_lowercase(stem) == "no" && !next.empty() && is_ascii_digit(next.front()))
      return false;
  }
  if (next.empty()) return true;
  if (",;:"sv.find(next.front()) != std::string_view::npos) return false;
  return !has_capitals || !is_ascii_lower(next.front());
}

// Takes one word, and the space before it, off the front of `rest`.
std::string_view take_word(std::string_view& rest) {
  while (!rest.empty() && is_ascii_space(rest.front())) rest.remove_prefix(1);
  const std::string_view word(rest.begin(), std::ranges::find_if(rest, is_ascii_space));
  rest.remove_prefix(word.size());
  return word;
}

void split_line(std::string_view line, bool has_capitals, Sentences& sentences) {
  const char* start = line.data();
  std::string_view next = take_word(line);
  while (!next.empty()) {
    const std::string_view word = next;
    const char* end = line.data();
    // Marks that stand alone stay with the sentence before them.
    for (next = take_word(line); is_listed(next, kLoneClosers); next = take_word(line))
      end = line.data();
    if (next.empty() || (next != "." && ends_sentence(word, next, has_capitals))) {
      sentences.emplace_back(trim({start, end}));
      start = end;
    }
  }
}

Sentences split_text(std::string_view text, bool has_capitals) {
  // Text copied from web pages often has a no-break space after a full stop.
  const std::string spaced = replace_all(text, "\u00a0", " ");
  Sentences sentences;
  for (const std::string_view line : split(spaced, "\n")) split_line(line, has_capitals, sentences);
  return sentences;
}

}  // namespace

Sentences split_sentences(std::string_view text) {
  return split_text(text, std::ranges::any_of(text, is_ascii_upper));
}

Sentences split_sentences_of_any_case(std::string_view text) {
  return split_text(text, /*has_capitals=*/false);
}

std::optional<Sentences> marked_sentences(std::string_view text) {
  // <q> is also an HTML element, but PreSumm's separator is never closed.
  const bool has_separators =
      text.find("<q>") != std::string_view::npos && text.find("</q>") == std::string_view::npos;
  if (has_separators) return nonblank_lines(replace_all(text, "<q>", "\n"));
  if (text.find("<t>") == std::string_view::npos) return std::nullopt;
  return nonblank_lines(replace_all(replace_all(text, "<t>", "\n"), "</t>", "\n"));
}

Sentences nonblank_lines(std::string_view text) {
  Sentences lines;
  for (const std::string_view line : split(text, "\n")) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  return lines;
}

}  // namespace nlptrain::text
