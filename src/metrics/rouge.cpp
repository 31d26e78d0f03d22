#include "nlptrain/metrics/rouge.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <vector>

#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/porter_stemmer.h"

namespace nlptrain::metrics {
namespace {

using WordIds = std::vector<int>;
using Numbering = std::unordered_map<std::string, int>;

struct Summary {
  std::vector<WordIds> sentences;
  WordIds words;
};

Summary tokenise(std::string_view text, Numbering& numbering) {
  constexpr std::size_t kLongestUnstemmed = 3;
  // İ and the Kelvin sign are the only other characters whose lower case has an ASCII letter.
  const std::string lowered =
      replace_all(replace_all(ascii_lowercase(text), "\u0130", "i "), "\u212a", "k") + '\n';
  Summary summary{.sentences = {{}}};
  std::string word;
  for (const char letter : lowered) {
    if (is_ascii_lower(letter) || is_ascii_digit(letter)) {
      word += letter;
    } else if (!word.empty()) {
      const std::string stem = word.size() > kLongestUnstemmed ? porter_stem(word) : word;
      const int number =
          numbering.try_emplace(stem, static_cast<int>(numbering.size())).first->second;
      summary.words.push_back(number);
      summary.sentences.back().push_back(number);
      word.clear();
    }
    if (letter == '\n' && !summary.sentences.back().empty()) summary.sentences.emplace_back();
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

Rouge rouge(std::string_view prediction, std::string_view reference) {
  Numbering numbering;
  const Summary predicted = tokenise(prediction, numbering);
  const Summary wanted = tokenise(reference, numbering);
  return {.unigrams = ngram_f1(predicted.words, wanted.words, 1),
          .bigrams = ngram_f1(predicted.words, wanted.words, 2),
          .whole_subsequence = subsequence_f1(predicted.words, wanted.words),
          .sentence_subsequence = union_subsequence_f1(predicted, wanted)};
}

void MeanRouge::add(std::string_view prediction, std::string_view reference) {
  MeanRouge one;
  one.sums_ = rouge(prediction, reference);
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
          {"rougeLsum", sums_.sentence_subsequence / count}};
}

}  // namespace nlptrain::metrics
