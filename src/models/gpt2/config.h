#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::models::gpt2 {

struct Config {
  std::int64_t vocabulary = 0;
  std::int64_t layers = 12;
  std::int64_t width = 768;
  std::int64_t heads = 12;
  std::int64_t feed_forward = 3072;
  std::int64_t positions = 1024;
  double embedding_dropout = 0.1;
  double hidden_dropout = 0.1;
  double attention_dropout = 0.1;
  double norm_epsilon = 1e-5;
  bool tied = true;  ///< The output layer is the word embeddings.
};

/// Errors name `file`.
Config parse_config(const Json& config, const std::string& file);
Json to_json(const Config& config);

}  // namespace nlptrain::models::gpt2
