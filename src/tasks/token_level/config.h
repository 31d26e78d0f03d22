#pragma once

#include <optional>
#include <string>

#include "nlptrain/tasks/model_source.h"

/// What tagging and question answering share: an encoder scores each token, a window at a time.
namespace nlptrain::tasks::token_level {

struct DataConfig {
  std::string train;
  std::string valid;
  std::string test;
  double valid_fraction = 0;               ///< Of the training data, to validate on instead.
  std::optional<std::int64_t> max_length;  ///< Of a window, with its framing.
  std::optional<std::int64_t> stride;      ///< How many tokens two windows share.
  std::int64_t limit = 0;                  ///< Examples taken from each split; 0 for all.
  bool skip_bad_rows = false;
};

struct Config {
  ModelSource model;
  DataConfig data;
};

}  // namespace nlptrain::tasks::token_level
