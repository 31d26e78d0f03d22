#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::models::t5 {

struct Config {
  bool is_multilingual = false;  ///< mT5.
  std::int64_t vocabulary = 32128;
  std::int64_t layers = 6;
  std::int64_t decoder_layers = 6;
  std::int64_t width = 512;
  std::int64_t heads = 8;
  std::int64_t head_size = 64;
  std::int64_t feed_forward = 2048;
  bool gated = false;  ///< Gated GELU, as in Flan-T5; or else ReLU.
  std::int64_t buckets = 32;
  std::int64_t reach = 128;  ///< As in `ops::RelativeBias`.
  double dropout = 0.1;
  double norm_epsilon = 1e-6;
  bool tied = true;           ///< The output layer is the word embeddings.
  bool scales_output = true;  ///< The output layer's input is divided by the root of the width.
  std::int64_t pad_id = 0;
  std::int64_t start_id = 0;
  std::int64_t end_id = 1;
  /// `task_specific_params`: by task, the prefix and the search that the model's authors chose.
  Json task_settings = Json::object();

  [[nodiscard]] std::int64_t attention_width() const { return heads * head_size; }
};

/// Those of `transformers`' config classes.
Config defaults(bool is_multilingual);

/// Errors name `file`.
Config parse_config(const Json& config, const std::string& file);
Json to_json(const Config& config);

}  // namespace nlptrain::models::t5
