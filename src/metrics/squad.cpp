#include "nlptrain/metrics/squad.h"

#include <utf8proc.h>

#include <algorithm>

#include "nlptrain/core/strings.h"
#include "scripts.h"

namespace nlptrain::metrics {
namespace {

using AnswerWords = std::vector<std::u32string>;

bool has_case(CodePoint c) {
  return utf8proc_islower(c) == 1 || utf8proc_isupper(c) == 1;
}

// As Python's `lower`, and without ASCII's punctuation.
std::u32string lowered_letters(const std::string& text) {
  const std::vector<CodePoint> characters = code_points_of(text);
  constexpr CodePoint kDottedCapitalI = 0x130;
  constexpr CodePoint kCapitalSigma = 0x3a3;
  std::u32string letters;
  for (std::size_t i = 0; i < characters.size(); ++i) {
    const CodePoint c = characters[i];
    if (c > ' ' && c < 0x7f && !is_ascii_alphanumeric(static_cast<char>(c))) continue;
    const bool ends_word = i > 0 && has_case(characters[i - 1]) &&
                           (i + 1 == characters.size() || !has_case(characters[i + 1]));
    if (c == kDottedCapitalI) {
      letters += U"i\u0307";
    } else {
      letters +=
          c == kCapitalSigma && ends_word ? U'\u03c2' : static_cast<char32_t>(utf8proc_tolower(c));
    }
  }
  return letters;
}

// As Python's `split` has it.
bool separates_words(CodePoint c) {
  return *utf8proc_category_string(c) == 'Z' || (c >= '\t' && c <= '\r') ||
         (c >= 0x1c && c <= 0x1f) || c == 0x85;
}

// An article is any run of letters and digits that spells one, and leaves a space.
AnswerWords answer_words(const std::string& text) {
  const std::u32string letters = lowered_letters(text);
  AnswerWords words(1);
  for (auto begin = letters.begin(); begin != letters.end();) {
    const auto end = std::max(
        std::find_if_not(begin, letters.end(),
                         [](char32_t c) { return is_letter_or_digit(static_cast<CodePoint>(c)); }),
        begin + 1);
    const std::u32string_view run(begin, end);
    if (run == U"a" || run == U"an" || run == U"the" ||
        separates_words(static_cast<CodePoint>(*begin))) {
      words.emplace_back();
    } else {
      words.back() += run;
    }
    begin = end;
  }
  std::erase(words, U"");
  return words;
}

double overlap_f1(AnswerWords first, AnswerWords second) {
  std::ranges::sort(first);
  std::ranges::sort(second);
  AnswerWords common;
  std::ranges::set_intersection(first, second, std::back_inserter(common));
  return common.empty() ? 0
                        : 2 * static_cast<double>(common.size()) /
                              static_cast<double>(first.size() + second.size());
}

}  // namespace

AnswerScores AnswerScores::of(const std::string& prediction,
                              const std::vector<std::string>& answers, bool is_version_2) {
  const AnswerWords ours = answer_words(prediction);
  std::vector<AnswerWords> wanted;
  std::ranges::transform(answers, std::back_inserter(wanted), answer_words);
  if (is_version_2) std::erase(wanted, AnswerWords());
  if (wanted.empty()) wanted.emplace_back();
  AnswerScores best{.questions = 1};
  for (const AnswerWords& answer : wanted) {
    if (answer == ours) best.exact = 1;
    best.f1 = std::max(best.f1, is_version_2 && answer == ours ? 1 : overlap_f1(answer, ours));
  }
  return best;
}

AnswerScores& AnswerScores::operator+=(const AnswerScores& other) {
  questions += other.questions;
  exact += other.exact;
  f1 += other.f1;
  return *this;
}

Json AnswerScores::scores() const {
  const auto count = static_cast<double>(std::max<std::int64_t>(questions, 1));
  return {{"exact_match", exact / count}, {"f1", f1 / count}};
}

Json SquadScores::scores() const {
  Json scores = (AnswerScores(answerable_) += unanswerable_).scores();
  if (answerable_.questions == 0 || unanswerable_.questions == 0) return scores;
  for (const auto& [name, part] :
       {std::pair("has_answer", answerable_), {"no_answer", unanswerable_}}) {
    scores[name] = part.scores();
    scores[name]["examples"] = part.questions;
  }
  return scores;
}

}  // namespace nlptrain::metrics
