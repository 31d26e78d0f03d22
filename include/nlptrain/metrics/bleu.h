#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::metrics {

/// The words of `mteval-v13a`, the WMT script whose rules sacreBLEU follows by default.
std::vector<std::string> bleu_words(std::string_view text);

/// BLEU over a corpus with one reference a line, as sacreBLEU computes it by default.
class CorpusBleu {
 public:
  void add(std::string_view prediction, std::string_view reference);
  CorpusBleu& operator+=(const CorpusBleu& other);
  /// `bleu`, from 0 to 100; `length_ratio`, predicted words over reference words; `bleu_signature`.
  [[nodiscard]] Json scores() const;

 private:
  static constexpr std::size_t kOrders = 4;

  [[nodiscard]] double bleu() const;

  // By the n-grams' length, from 1.
  std::array<std::int64_t, kOrders> matched_{};
  std::array<std::int64_t, kOrders> predicted_{};
  std::int64_t reference_words_ = 0;
};

}  // namespace nlptrain::metrics
