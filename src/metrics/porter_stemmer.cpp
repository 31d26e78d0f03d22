#include "nlptrain/metrics/porter_stemmer.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string_view>

namespace nlptrain::metrics {
namespace {

// 'c' or 'v' for each letter. A y is a vowel after a consonant.
std::string pattern_of(std::string_view word) {
  std::string pattern;
  for (const char letter : word) {
    const bool vowel = letter == 'y'
                           ? pattern.ends_with('c')
                           : std::string_view("aeiou").find(letter) != std::string_view::npos;
    pattern += vowel ? 'v' : 'c';
  }
  return pattern;
}

// Porter's m: how often a vowel is followed by a consonant.
int measure(std::string_view stem) {
  const std::string pattern = pattern_of(stem);
  int count = 0;
  for (auto at = pattern.find("vc"); at != std::string::npos; at = pattern.find("vc", at + 2))
    ++count;
  return count;
}

bool ends_in_short_syllable(std::string_view stem) {
  const std::string pattern = pattern_of(stem);
  return pattern == "vc" || (pattern.ends_with("cvc") && stem.back() != 'w' && stem.back() != 'x' &&
                             stem.back() != 'y');
}

std::string_view without_last(std::string_view word, std::size_t letters) {
  return word.substr(0, word.size() - letters);
}

struct Rule {
  std::string_view suffix;
  std::string_view replacement;
};

// Only the first rule whose suffix matches is tried. It applies if the stem measures enough.
void apply_first(std::string& word, int min_measure, std::initializer_list<Rule> rules) {
  const auto* rule =
      std::ranges::find_if(rules, [&](const Rule& r) { return word.ends_with(r.suffix); });
  if (rule == rules.end() || measure(without_last(word, rule->suffix.size())) < min_measure) return;
  word.replace(word.size() - rule->suffix.size(), rule->suffix.size(), rule->replacement);
}

void remove_plural(std::string& word) {
  apply_first(word, 0,
              {{"sses", "ss"}, {"ies", word.size() == 4 ? "ie" : "i"}, {"ss", "ss"}, {"s", ""}});
}

void remove_participle(std::string& word) {
  if (word.ends_with("ied") || word.ends_with("eed")) {
    apply_first(word, word.ends_with("eed") ? 1 : 0,
                {{"eed", "ee"}, {"ied", word.size() == 4 ? "ie" : "i"}});
    return;
  }
  if (!word.ends_with("ed") && !word.ends_with("ing")) return;
  const std::string_view stem = without_last(word, word.ends_with("ed") ? 2 : 3);
  const std::string pattern = pattern_of(stem);
  if (pattern.find('v') == std::string::npos) return;
  word.resize(stem.size());

  if (word.size() >= 2 && word.back() == word[word.size() - 2] && pattern.back() == 'c') {
    if (word.back() != 'l' && word.back() != 's' && word.back() != 'z') word.pop_back();
  } else if (word.ends_with("at") || word.ends_with("bl") || word.ends_with("iz") ||
             (measure(word) == 1 && ends_in_short_syllable(word))) {
    word += 'e';
  }
}

void turn_y_into_i(std::string& word) {
  if (word.size() > 2 && word.back() == 'y' && pattern_of(without_last(word, 1)).back() == 'c')
    word.back() = 'i';
}

void shorten_double_suffix(std::string& word) {
  // These two come first: what is left of "-alli" is tried again, and "-logi" counts its l.
  apply_first(word, 1, {{"alli", "al"}});
  if (word.ends_with("logi")) apply_first(word, 1, {{"ogi", "og"}});
  apply_first(word, 1,
              {{"ational", "ate"}, {"tional", "tion"}, {"enci", "ence"},   {"anci", "ance"},
               {"izer", "ize"},    {"bli", "ble"},     {"entli", "ent"},   {"eli", "e"},
               {"ousli", "ous"},   {"ization", "ize"}, {"ation", "ate"},   {"ator", "ate"},
               {"alism", "al"},    {"iveness", "ive"}, {"fulness", "ful"}, {"ousness", "ous"},
               {"aliti", "al"},    {"iviti", "ive"},   {"biliti", "ble"},  {"fulli", "ful"}});
  apply_first(word, 1,
              {{"icate", "ic"},
               {"ative", ""},
               {"alize", "al"},
               {"iciti", "ic"},
               {"ical", "ic"},
               {"ful", ""},
               {"ness", ""}});
}

void remove_suffix(std::string& word) {
  if (word.ends_with("sion") || word.ends_with("tion")) {
    apply_first(word, 2, {{"ion"}});
    return;
  }
  apply_first(word, 2,
              {{"al"},
               {"ance"},
               {"ence"},
               {"er"},
               {"ic"},
               {"able"},
               {"ible"},
               {"ant"},
               {"ement"},
               {"ment"},
               {"ent"},
               {"ou"},
               {"ism"},
               {"ate"},
               {"iti"},
               {"ous"},
               {"ive"},
               {"ize"}});
}

void tidy_ending(std::string& word) {
  if (word.ends_with('e')) {
    const std::string_view stem = without_last(word, 1);
    if (measure(stem) > 1 || (measure(stem) == 1 && !ends_in_short_syllable(stem))) word.pop_back();
  }
  if (word.ends_with("ll") && measure(without_last(word, 1)) > 1) word.pop_back();
}

}  // namespace

std::string porter_stem(std::string word) {
  static const std::map<std::string, std::string> kIrregular{
      {"sky", "sky"},       {"skies", "sky"},       {"dying", "die"},       {"lying", "lie"},
      {"tying", "tie"},     {"news", "news"},       {"inning", "inning"},   {"innings", "inning"},
      {"outing", "outing"}, {"outings", "outing"},  {"canning", "canning"}, {"cannings", "canning"},
      {"howe", "howe"},     {"proceed", "proceed"}, {"exceed", "exceed"},   {"succeed", "succeed"}};
  if (const auto irregular = kIrregular.find(word); irregular != kIrregular.end())
    return irregular->second;
  if (word.size() <= 2) return word;
  remove_plural(word);
  remove_participle(word);
  turn_y_into_i(word);
  shorten_double_suffix(word);
  remove_suffix(word);
  tidy_ending(word);
  return word;
}

}  // namespace nlptrain::metrics
