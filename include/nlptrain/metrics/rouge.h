#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include "nlptrain/core/json.h"

namespace nlptrain::metrics {

/// F1 scores, as fractions.
struct Rouge {
  double unigrams = 0;
  double bigrams = 0;
  double whole_subsequence = 0;     ///< ROUGE-L.
  double sentence_subsequence = 0;  ///< ROUGE-Lsum.
};

enum class RougeTokenizer : std::uint8_t {
  kAuto,
  kEnglish,  ///< That of `rouge-score`, which sees only the letters a to z and digits.
  kUnicode,  ///< Words of any script, and single characters of those that have no spaces.
};

inline constexpr std::array kRougeTokenizerNames{"auto", "english", "unicode"};

/// `wanted`, or if that is kAuto the one that suits these references.
RougeTokenizer settle_tokenizer(RougeTokenizer wanted, std::span<const std::string> references);

/// ROUGE as Google's `rouge-score` computes it with stemming on. Newlines separate sentences.
Rouge rouge(std::string_view prediction, std::string_view reference,
            RougeTokenizer tokenizer = RougeTokenizer::kEnglish);

class MeanRouge {
 public:
  explicit MeanRouge(RougeTokenizer tokenizer = RougeTokenizer::kEnglish) : tokenizer_(tokenizer) {}

  void add(std::string_view prediction, std::string_view reference);
  MeanRouge& operator+=(const MeanRouge& other);

  /// `rouge1`, `rouge2`, `rougeL` and `rougeLsum`, zero if nothing was added, and
  /// `rouge_tokenizer`.
  [[nodiscard]] Json scores() const;

 private:
  RougeTokenizer tokenizer_;
  Rouge sums_;
  std::int64_t count_ = 0;
};

}  // namespace nlptrain::metrics
