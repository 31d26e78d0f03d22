#pragma once

#include <cstdint>
#include <optional>

#include "nlptrain/data/articles.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/tasks/model_source.h"
#include "nlptrain/tasks/seq2seq/config.h"

namespace nlptrain::tasks::summarization {

/// `pretrained` is a BERT, a whole BertSumAbs or a T5. A decoder's sizes default to the paper's.
struct ModelConfig : ModelSource {
  std::optional<std::int64_t> decoder_layers;
  std::optional<std::int64_t> decoder_heads;
  std::optional<std::int64_t> decoder_feed_forward;
  std::optional<double> decoder_dropout;
};

struct Config : seq2seq::Config {
  ModelConfig model;
  data::ArticleColumns columns;
  metrics::RougeTokenizer rouge_tokenizer = metrics::RougeTokenizer::kAuto;
  bool skip_bad_rows = false;  ///< Leave out, rather than refuse, examples with no summary.
};

}  // namespace nlptrain::tasks::summarization
