#include "nlptrain/metrics/bleu.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "nlptrain/core/strings.h"

namespace nlptrain::metrics {
namespace {

// The version is that of the sacreBLEU whose scores the tests hold these to.
constexpr const char* kSignature = "nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|version:2.6.0";

// Those at which Python's `str.split` cuts, besides the ones that C knows.
constexpr std::array kOtherSpaces{"\x1c",   "\x1d",   "\x1e",   "\x1f",   "\xc2\x85", "\u00a0",
                                  "\u1680", "\u2000", "\u2001", "\u2002", "\u2003",   "\u2004",
                                  "\u2005", "\u2006", "\u2007", "\u2008", "\u2009",   "\u200a",
                                  "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"};

std::string without_markup(std::string_view text) {
  std::string plain(text);
  for (const char* space : kOtherSpaces) plain = replace_all(plain, space, " ");
  plain = trim(plain);
  for (const auto& [markup, meaning] : {std::pair("<skipped>", ""),
                                        {"-\n", ""},
                                        {"&quot;", "\""},
                                        {"&amp;", "&"},
                                        {"&lt;", "<"},
                                        {"&gt;", ">"}}) {
    plain = replace_all(plain, markup, meaning);
  }
  return plain;
}

// Puts spaces round character `which` of each two that match. Matches do not overlap.
std::string set_apart(std::string_view text, int which, bool (*matches)(char, char)) {
  std::string spaced;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i + 1 == text.size() || !matches(text[i], text[i + 1])) {
      spaced += text[i];
      continue;
    }
    if (which == 0) spaced += ' ';
    spaced += {text[i], ' ', text[i + 1]};
    if (which == 1) spaced += ' ';
    ++i;
  }
  return spaced;
}

bool is_point(char c) {
  return c == '.' || c == ',';
}

using Words = std::span<const std::string>;

struct WordOrder {
  bool operator()(Words a, Words b) const { return std::ranges::lexicographical_compare(a, b); }
};

std::int64_t count_matches(Words predicted, Words wanted, std::size_t length) {
  std::map<Words, std::int64_t, WordOrder> unmatched;
  for (std::size_t i = 0; i + length <= wanted.size(); ++i) ++unmatched[wanted.subspan(i, length)];
  std::int64_t matches = 0;
  for (std::size_t i = 0; i + length <= predicted.size(); ++i) {
    if (unmatched[predicted.subspan(i, length)]-- > 0) ++matches;
  }
  return matches;
}

}  // namespace

std::vector<std::string> bleu_words(std::string_view text) {
  constexpr std::string_view kSymbols = R"(!"#$%&()*+/:;<=>?@[\]^_`{|}~)";
  std::string spaced = " ";
  for (const char c : without_markup(text)) {
    if (kSymbols.find(c) == std::string_view::npos) {
      spaced += is_ascii_space(c) ? ' ' : c;
    } else {
      spaced += {' ', c, ' '};
    }
  }
  spaced += ' ';
  spaced = set_apart(spaced, 1, [](char a, char b) { return !is_ascii_digit(a) && is_point(b); });
  spaced = set_apart(spaced, 0, [](char a, char b) { return is_point(a) && !is_ascii_digit(b); });
  spaced = set_apart(spaced, 1, [](char a, char b) { return is_ascii_digit(a) && b == '-'; });

  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, " ")) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

void CorpusBleu::add(std::string_view prediction, std::string_view reference) {
  const std::vector<std::string> predicted = bleu_words(prediction);
  const std::vector<std::string> wanted = bleu_words(reference);
  reference_words_ += std::ssize(wanted);
  for (std::size_t order = 0; order < std::min(kOrders, predicted.size()); ++order) {
    predicted_[order] += static_cast<std::int64_t>(predicted.size() - order);
    matched_[order] += count_matches(predicted, wanted, order + 1);
  }
}

CorpusBleu& CorpusBleu::operator+=(const CorpusBleu& other) {
  reference_words_ += other.reference_words_;
  for (std::size_t order = 0; order < kOrders; ++order) {
    predicted_[order] += other.predicted_[order];
    matched_[order] += other.matched_[order];
  }
  return *this;
}

double CorpusBleu::bleu() const {
  if (matched_.front() == 0 || predicted_.back() == 0) return 0;
  double log_precisions = 0;
  // A length with no match counts half of one, the next such a quarter, and so on.
  double stand_in = 1;
  for (std::size_t order = 0; order < kOrders; ++order) {
    const double matches =
        matched_[order] > 0 ? static_cast<double>(matched_[order]) : stand_in /= 2;
    log_precisions += std::log(matches / static_cast<double>(predicted_[order]));
  }
  const double shortfall =
      static_cast<double>(reference_words_) / static_cast<double>(predicted_.front()) - 1;
  return 100 * std::exp(log_precisions / kOrders - std::max(shortfall, 0.0));
}

Json CorpusBleu::scores() const {
  const double ratio = reference_words_ > 0 ? static_cast<double>(predicted_.front()) /
                                                  static_cast<double>(reference_words_)
                                            : 0;
  return {{"bleu", bleu()}, {"length_ratio", ratio}, {"bleu_signature", kSignature}};
}

}  // namespace nlptrain::metrics
