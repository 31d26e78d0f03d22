#pragma once

#include "nlptrain/config/options.h"
#include "nlptrain/metrics/bleu.h"
#include "nlptrain/metrics/rouge.h"

namespace nlptrain::tasks {

// Keys that tasks share with `nlptrain score`.

inline config::Option rouge_tokenizer_option(metrics::RougeTokenizer& field) {
  return {"eval.rouge_tokenizer",
          config::named(
              field, {metrics::kRougeTokenizerNames.begin(), metrics::kRougeTokenizerNames.end()}),
          config::OnResume::kFree, "auto, english or unicode"};
}

inline config::Option bleu_tokenizer_option(metrics::BleuTokenizer& field) {
  return {"eval.bleu_tokenizer",
          config::named(field,
                        {metrics::kBleuTokenizerNames.begin(), metrics::kBleuTokenizerNames.end()}),
          config::OnResume::kFree, "auto, 13a, zh or char, as in sacreBLEU"};
}

}  // namespace nlptrain::tasks
