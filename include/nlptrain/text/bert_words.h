#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace nlptrain::text {

/// The settings of Hugging Face's BertNormalizer.
struct BertNormalisation {
  bool clean = true;          ///< Drop control characters.
  bool split_chinese = true;  ///< Make each CJK ideograph a word.
  bool strip_accents = true;
  bool lowercase = true;
};

/// Normalises UTF-8 text and cuts it into words, at white space and round each punctuation mark.
/// Stops early when `consume` returns false.
void for_each_bert_word(std::string_view text, const BertNormalisation& normalisation,
                        const std::function<bool(std::string_view)>& consume);

}  // namespace nlptrain::text
