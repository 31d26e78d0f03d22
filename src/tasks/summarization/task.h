#pragma once

#include <memory>

#include "../seq2seq/config.h"
#include "nlptrain/data/articles.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/tasks/registry.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::summarization {

/// Its model is an encoder-decoder, a whole BertSumAbs, or an encoder for one.
struct Config : seq2seq::Config {
  data::ArticleColumns columns;
  metrics::RougeTokenizer rouge_tokenizer = metrics::RougeTokenizer::kAuto;
  bool skip_bad_rows = false;  ///< Leave out, rather than refuse, examples with no summary.
};

TaskKind kind();

/// Loads the model and prepares the splits. Fills in what `config` left to the model. Collective.
std::unique_ptr<train::Task> make_task(const Context& context, Config& config);

}  // namespace nlptrain::tasks::summarization
