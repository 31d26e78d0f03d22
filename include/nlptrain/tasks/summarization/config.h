#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "nlptrain/data/articles.h"
#include "nlptrain/decode/search_config.h"
#include "nlptrain/tasks/model_source.h"

namespace nlptrain::tasks::summarization {

/// `pretrained` is a BERT or a whole summariser. A decoder's sizes default to the paper's.
struct ModelConfig : ModelSource {
  std::optional<std::int64_t> decoder_layers;
  std::optional<std::int64_t> decoder_heads;
  std::optional<std::int64_t> decoder_feed_forward;
  std::optional<double> decoder_dropout;
};

struct DataConfig {
  data::SplitSource train;
  data::SplitSource valid;
  data::SplitSource test;
  data::ArticleColumns columns;
  std::int64_t max_length = 512;         ///< Markers included.
  std::int64_t max_target_length = 140;  ///< Markers included.
  std::int64_t limit = 0;                ///< Examples taken from each split; 0 for all.
  bool skip_bad_rows = false;            ///< Leave out, rather than refuse, those with no summary.
};

struct Config {
  ModelConfig model;
  DataConfig data;
  decode::SearchConfig search;
  double label_smoothing = 0.1;
};

}  // namespace nlptrain::tasks::summarization
