#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <span>
#include "nlptrain/core/json.h"

namespace nlptrain::metrics {

/// sacreBLEU's. `13a`, its default, follows the WMT script `mteval-v13a`.
enum class BleuTokenizer : std::uint8_t { kAuto, k13a, kZh, kChar };

inline constexpr std::array kBleuTokenizerNames{"auto", "13a", "zh", "char"};

/// `wanted`, or if that is kAuto the one that suits these references.
BleuTokenizer settle_tokenizer(BleuTokenizer wanted, std::span<const std::string> references);

std::vector<std::string> bleu_words(std::string_view text,
                                    BleuTokenizer tokenizer = BleuTokenizer::k13a);

/// BLEU over a corpus with one reference a line, as sacreBLEU computes it by default.
class CorpusBleu {
 public:
  explicit CorpusBleu(BleuTokenizer tokenizer = BleuTokenizer::k13a) : tokenizer_(tokenizer) {}

  void add(std::string_view prediction, std::string_view reference);
  CorpusBleu& operator+=(const CorpusBleu& other);
  /// `bleu`, from 0 to 100; `length_ratio`, predicted words over reference words; `bleu_signature`.
  [[nodiscard]] Json scores() const;

 private:
  static constexpr std::size_t kOrders = 4;

  [[nodiscard]] double bleu() const;

  BleuTokenizer tokenizer_;
  // By the n-grams' length, from 1.
  std::array<std::int64_t, kOrders> matched_{};
  std::array<std::int64_t, kOrders> predicted_{};
  std::int64_t reference_words_ = 0;
};

}  // namespace nlptrain::metrics
