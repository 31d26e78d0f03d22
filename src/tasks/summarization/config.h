#pragma once

#include <cstdint>
#include <optional>

#include "../seq2seq/config.h"
#include "nlptrain/data/articles.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/tasks/model_source.h"

namespace nlptrain::tasks::summarization {

struct Config : seq2seq::Config {
  ModelSource model;  ///< An encoder-decoder, a whole BertSumAbs, or an encoder for one.
  data::ArticleColumns columns;
  metrics::RougeTokenizer rouge_tokenizer = metrics::RougeTokenizer::kAuto;
  bool skip_bad_rows = false;  ///< Leave out, rather than refuse, examples with no summary.
};

}  // namespace nlptrain::tasks::summarization
