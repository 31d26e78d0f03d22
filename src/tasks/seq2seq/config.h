#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "nlptrain/data/text_pairs.h"
#include "nlptrain/decode/search_config.h"
#include "nlptrain/tasks/model_source.h"

/// What summarisation and translation share: a model reads one text and writes another.
namespace nlptrain::tasks::seq2seq {

struct DataConfig {
  data::SplitSource train;
  data::SplitSource valid;
  data::SplitSource test;
  double valid_fraction = 0;             ///< Of the training data, to validate on instead.
  std::optional<std::string> prefix;     ///< Goes before each source, but not in BertSumAbs.
  std::int64_t max_length = 512;         ///< Markers included.
  std::int64_t max_target_length = 140;  ///< Likewise, but only BertSumAbs counts its start marker.
  std::int64_t limit = 0;                ///< Examples taken from each split; 0 for all.
};

struct DistillConfig {
  std::string teacher;  ///< A folder or a hub name; empty for none.
  /// Unset, these are the teacher's own.
  std::optional<std::string> prefix;
  std::optional<std::int64_t> beam_size;
};

struct Config {
  ModelSource model;
  DataConfig data;
  decode::SearchConfig search;
  bool uses_model_defaults = true;  ///< For the search.
  double label_smoothing = 0;
  DistillConfig distill;
  std::int64_t end_token = 0;  ///< Filled in when the model is loaded.
};

}  // namespace nlptrain::tasks::seq2seq
