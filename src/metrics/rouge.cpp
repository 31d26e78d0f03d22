#include "nlptrain/metrics/rouge.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

#include <functional>
#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/porter_stemmer.h"
#include "scripts.h"

namespace nlptrain::metrics {
namespace {

using WordIds = std::vector<int>;
using Numbering = std::unordered_map<std::string, int>;

struct Summary {
  std::vector<WordIds> sentences;
  WordIds words;
};

using Sentence = std::vector<std::string>;

Sentence english_words(std::string_view line) {
  // İ and the Kelvin sign are the only other characters whose lower case has an ASCII letter.
  Sentence words(1);
  for (const char letter :
       replace_all(replace_all(ascii_lowercase(line), "\u0130", "i "), "\u212a", "k")) {
    if (is_ascii_alphanumeric(letter)) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

Sentence unicode_words(std::string_view line) {
  Sentence words;
  bool is_in_word = false;
  bool takes_letters = false;
  for (const CodePoint character : code_points_of(case_folded(line))) {
    if (is_letter_or_digit(character)) {
      const bool stands_alone = is_unspaced(script_of(character));
      if (stands_alone || !is_in_word || !takes_letters) words.emplace_back();
      is_in_word = true;
      takes_letters = !stands_alone;
    } else if (!is_mark(character)) {
      is_in_word = false;
    }
    if (is_in_word) append_code_point(character, words.back());
  }
  return words;
}

bool is_plain_word(const std::string& word) {
  return std::ranges::all_of(word, is_ascii_alphanumeric);
}

Summary tokenise(std::string_view text, RougeTokenizer tokenizer, Numbering& numbering) {
  constexpr std::size_t kLongestUnstemmed = 3;
  Summary summary;
  for (const std::string_view line : split(text, "\n")) {
    WordIds sentence;
    for (const std::string& word :
         tokenizer == RougeTokenizer::kUnicode ? unicode_words(line) : english_words(line)) {
      const std::string stem =
          word.size() > kLongestUnstemmed && is_plain_word(word) ? porter_stem(word) : word;
      sentence.push_back(
          numbering.try_emplace(stem, static_cast<int>(numbering.size())).first->second);
    }
    summary.words.insert(summary.words.end(), sentence.begin(), sentence.end());
    if (!sentence.empty()) summary.sentences.push_back(std::move(sentence));
  }
  return summary;
}

double f1(std::int64_t hits, std::int64_t predicted, std::int64_t wanted) {
  return hits == 0 ? 0 : 2 * static_cast<double>(hits) / static_cast<double>(predicted + wanted);
}

double ngram_f1(const WordIds& prediction, const WordIds& reference, std::int64_t n) {
  const auto count_of = [&](const WordIds& words) { return std::ssize(words) - n + 1; };
  const auto ngram = [&](const WordIds& words, std::int64_t i) {
    return std::pair(words[i], words[i + n - 1]);
  };
  std::map<std::pair<int, int>, int> unmatched;
  for (std::int64_t i = 0; i < count_of(reference); ++i) ++unmatched[ngram(reference, i)];
  std::int64_t hits = 0;
  for (std::int64_t i = 0; i < count_of(prediction); ++i) {
    if (unmatched[ngram(prediction, i)]-- > 0) ++hits;
  }
  return f1(hits, count_of(prediction), count_of(reference));
}

// From the longest common subsequence of each prefix of `prediction` with some reference words,
// the same with `word` added to those.
std::vector<int> extend(const std::vector<int>& lengths, int word, const WordIds& prediction) {
  std::vector<int> next(lengths.size());
  for (std::size_t j = 1; j < next.size(); ++j) {
    next[j] = word == prediction[j - 1] ? lengths[j - 1] + 1 : std::max(lengths[j], next[j - 1]);
  }
  return next;
}

double subsequence_f1(const WordIds& prediction, const WordIds& reference) {
  std::vector<int> lengths(prediction.size() + 1);
  for (const int word : reference) lengths = extend(lengths, word, prediction);
  return f1(lengths.back(), std::ssize(prediction), std::ssize(reference));
}

// Marks the reference words of one longest common subsequence. Which one changes the score, so
// ties are broken as `rouge-score` breaks them.
void mark_subsequence(const WordIds& prediction, const WordIds& reference,
                      std::vector<bool>& marked) {
  std::vector<std::vector<int>> table{std::vector<int>(prediction.size() + 1)};
  for (const int word : reference) table.push_back(extend(table.back(), word, prediction));
  for (std::size_t i = reference.size(), j = prediction.size(); i > 0 && j > 0;) {
    if (reference[i - 1] == prediction[j - 1]) {
      marked[--i] = true;
      --j;
    } else if (table[i][j - 1] > table[i - 1][j]) {
      --j;
    } else {
      --i;
    }
  }
}

// Lin (2004), section 3.2. A predicted word is credited at most as often as it was predicted.
double union_subsequence_f1(const Summary& prediction, const Summary& reference) {
  std::unordered_map<int, int> uncredited;
  for (const int word : prediction.words) ++uncredited[word];
  std::int64_t hits = 0;
  for (const WordIds& wanted : reference.sentences) {
    std::vector<bool> marked(wanted.size());
    for (const WordIds& predicted : prediction.sentences)
      mark_subsequence(predicted, wanted, marked);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (marked[i] && uncredited[wanted[i]]-- > 0) ++hits;
    }
  }
  return f1(hits, std::ssize(prediction.words), std::ssize(reference.words));
}

}  // namespace

// English has a name or a loan word with an accent here and there, among its own small words.
RougeTokenizer settle_tokenizer(RougeTokenizer wanted, std::span<const std::string> references) {
  if (wanted != RougeTokenizer::kAuto) return wanted;
  constexpr std::array kSmallWords{"the", "and", "of", "with", "that", "from", "at",
                                   "his", "she", "is", "were", "this", "it"};
  const auto is_not_latin = [](const std::string& word) {
    return script_of(code_points_of(word).front()) > Script::kLatin;
  };
  std::int64_t all = 0;
  std::int64_t foreign = 0;
  std::int64_t small = 0;
  for (const std::string& reference : references) {
    const Sentence words = unicode_words(reference);
    if (2 * std::ranges::count_if(words, is_not_latin) > std::ssize(words))
      return RougeTokenizer::kUnicode;
    all += std::ssize(words);
    foreign += std::ranges::count_if(words, std::not_fn(is_plain_word));
    for (const char* word : kSmallWords) small += std::ranges::count(words, word);
  }
  const bool is_english = 50 * foreign <= all || foreign <= 3 * small;
  return is_english ? RougeTokenizer::kEnglish : RougeTokenizer::kUnicode;
}

Rouge rouge(std::string_view prediction, std::string_view reference, RougeTokenizer tokenizer) {
  Numbering numbering;
  const Summary predicted = tokenise(prediction, tokenizer, numbering);
  const Summary wanted = tokenise(reference, tokenizer, numbering);
  return {.unigrams = ngram_f1(predicted.words, wanted.words, 1),
          .bigrams = ngram_f1(predicted.words, wanted.words, 2),
          .whole_subsequence = subsequence_f1(predicted.words, wanted.words),
          .sentence_subsequence = union_subsequence_f1(predicted, wanted)};
}

void MeanRouge::add(std::string_view prediction, std::string_view reference) {
  MeanRouge one;
  one.sums_ = rouge(prediction, reference, tokenizer_);
  one.count_ = 1;
  *this += one;
}

MeanRouge& MeanRouge::operator+=(const MeanRouge& other) {
  sums_.unigrams += other.sums_.unigrams;
  sums_.bigrams += other.sums_.bigrams;
  sums_.whole_subsequence += other.sums_.whole_subsequence;
  sums_.sentence_subsequence += other.sums_.sentence_subsequence;
  count_ += other.count_;
  return *this;
}

Json MeanRouge::scores() const {
  const auto count = static_cast<double>(std::max<std::int64_t>(count_, 1));
  return {{"rouge1", sums_.unigrams / count},
          {"rouge2", sums_.bigrams / count},
          {"rougeL", sums_.whole_subsequence / count},
          {"rougeLsum", sums_.sentence_subsequence / count},
          {"rouge_tokenizer", kRougeTokenizerNames.at(static_cast<std::size_t>(tokenizer_))}};
}

}  // namespace nlptrain::metrics
