#include "nlptrain/metrics/bleu.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include <fmt/format.h>
#include "nlptrain/core/strings.h"
#include "scripts.h"

namespace nlptrain::metrics {
namespace {

// The version is that of the sacreBLEU whose scores the tests hold these to.
constexpr const char* kSignature = "nrefs:1|case:mixed|eff:no|tok:{}|smooth:exp|version:2.6.0";

// Those at which Python's `str.split` cuts, besides the ones that C knows.
constexpr std::array kOtherSpaces{"\x1c",   "\x1d",   "\x1e",   "\x1f",   "\xc2\x85", "\u00a0",
                                  "\u1680", "\u2000", "\u2001", "\u2002", "\u2003",   "\u2004",
                                  "\u2005", "\u2006", "\u2007", "\u2008", "\u2009",   "\u200a",
                                  "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"};

std::string with_plain_spaces(std::string_view text) {
  std::string plain(text);
  for (const char* space : kOtherSpaces) plain = replace_all(plain, space, " ");
  return std::string(trim(plain));
}

std::string without_markup(std::string plain) {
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

// What sacreBLEU's `zh` sets apart. Its ranges beyond U+FFFF take effect as the first one here.
bool is_chinese(CodePoint character) {
  constexpr std::array<std::pair<CodePoint, CodePoint>, 13> kRanges{{{0x2001, 0x2a6d},
                                                                     {0x2e80, 0x2fdf},
                                                                     {0x2ff0, 0x303f},
                                                                     {0x3100, 0x312f},
                                                                     {0x31a0, 0x31ef},
                                                                     {0x3200, 0x4db5},
                                                                     {0x4e00, 0x9fbb},
                                                                     {0xf900, 0xfa2d},
                                                                     {0xfa30, 0xfa6a},
                                                                     {0xfa70, 0xfad9},
                                                                     {0xfe10, 0xfe1f},
                                                                     {0xfe30, 0xfe4f},
                                                                     {0xff00, 0xffef}}};
  return std::ranges::any_of(kRanges, [&](const auto& range) {
    return character >= range.first && character <= range.second;
  });
}

std::string with_characters_apart(std::string_view text, bool only_chinese) {
  std::string spaced;
  for (const CodePoint character : code_points_of(text)) {
    const char* gap = !only_chinese || is_chinese(character) ? " " : "";
    append_code_point(character, spaced += gap);
    spaced += gap;
  }
  return spaced;
}

std::string with_punctuation_apart(std::string_view text) {
  constexpr std::string_view kSymbols = R"(!"#$%&()*+/:;<=>?@[\]^_`{|}~)";
  std::string spaced;
  for (const char c : text) {
    if (kSymbols.find(c) == std::string_view::npos) {
      spaced += c;
    } else {
      spaced += {' ', c, ' '};
    }
  }
  spaced = set_apart(spaced, 1, [](char a, char b) { return !is_ascii_digit(a) && is_point(b); });
  spaced = set_apart(spaced, 0, [](char a, char b) { return is_point(a) && !is_ascii_digit(b); });
  return set_apart(spaced, 1, [](char a, char b) { return is_ascii_digit(a) && b == '-'; });
}

}  // namespace

BleuTokenizer settle_tokenizer(BleuTokenizer wanted, std::span<const std::string> references) {
  if (wanted != BleuTokenizer::kAuto) return wanted;
  std::int64_t letters = 0;
  std::int64_t unspaced = 0;
  std::int64_t han = 0;
  for (const std::string& reference : references) {
    for (const CodePoint character : code_points_of(reference)) {
      if (!is_letter_or_digit(character)) continue;
      ++letters;
      if (is_unspaced(script_of(character))) ++unspaced;
      if (script_of(character) == Script::kHan) ++han;
    }
  }
  // A character of those scripts says as much as several letters.
  if (5 * unspaced <= letters) return BleuTokenizer::k13a;
  return 10 * han >= 9 * unspaced ? BleuTokenizer::kZh : BleuTokenizer::kChar;
}

std::vector<std::string> bleu_words(std::string_view text, BleuTokenizer tokenizer) {
  std::string spaced = with_plain_spaces(composed(text));
  if (tokenizer == BleuTokenizer::kChar) {
    spaced = with_characters_apart(spaced, /*only_chinese=*/false);
  } else if (tokenizer == BleuTokenizer::kZh) {
    spaced = with_punctuation_apart(with_characters_apart(spaced, /*only_chinese=*/true));
  } else {
    spaced = with_punctuation_apart(" " + without_markup(spaced) + " ");
  }
  std::ranges::replace_if(spaced, is_ascii_space, ' ');

  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, " ")) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

void CorpusBleu::add(std::string_view prediction, std::string_view reference) {
  const std::vector<std::string> predicted = bleu_words(prediction, tokenizer_);
  const std::vector<std::string> wanted = bleu_words(reference, tokenizer_);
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
  return {{"bleu", bleu()},
          {"length_ratio", ratio},
          {"bleu_signature",
           fmt::format(kSignature, kBleuTokenizerNames.at(static_cast<std::size_t>(tokenizer_)))}};
}

}  // namespace nlptrain::metrics
