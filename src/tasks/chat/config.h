#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "nlptrain/decode/sampling_config.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/tasks/chat_options.h"
#include "nlptrain/tasks/model_source.h"

namespace nlptrain::tasks::chat {

struct DataConfig : ChatOptions {
  /// Files, folders or globs.
  std::string train;
  std::string valid;
  std::string test;
  double valid_fraction = 0;               ///< Of the training examples, to validate on instead.
  std::optional<std::int64_t> max_length;  ///< By default the model's usual length.
  std::int64_t limit = 0;                  ///< Records taken from each split; 0 for all.
};

struct Scoring {
  bool generates = false;    ///< For every example, and not only for the samples.
  std::int64_t samples = 0;  ///< As `eval.samples`.
  metrics::RougeTokenizer rouge_tokenizer = metrics::RougeTokenizer::kAuto;
};

struct Config {
  ModelSource model;
  DataConfig data;
  Scoring scoring;
  decode::SamplingConfig sampling{.max_length = 256};
  text::TokenIds ends;  ///< Of a turn. Loading fills them in.
};

}  // namespace nlptrain::tasks::chat
