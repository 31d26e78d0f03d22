#pragma once

#include <cstdint>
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

/// ROUGE as Google's `rouge-score` computes it with stemming on. Newlines separate sentences. Like
/// that scorer it sees only the letters a to z and digits.
Rouge rouge(std::string_view prediction, std::string_view reference);

class MeanRouge {
 public:
  void add(std::string_view prediction, std::string_view reference);
  MeanRouge& operator+=(const MeanRouge& other);
  /// `rouge1`, `rouge2`, `rougeL` and `rougeLsum`; zero if nothing was added.
  [[nodiscard]] Json scores() const;

 private:
  Rouge sums_;
  std::int64_t count_ = 0;
};

}  // namespace nlptrain::metrics
