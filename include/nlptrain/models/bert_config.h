#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::models {

struct BertConfig {
  std::int64_t vocabulary = 0;
  std::int64_t layers = 12;
  std::int64_t width = 768;
  std::int64_t heads = 12;
  std::int64_t feed_forward = 3072;
  std::int64_t positions = 512;
  std::int64_t segments = 2;
  double hidden_dropout = 0.1;
  double attention_dropout = 0.1;
  double norm_epsilon = 1e-12;
};

/// The decoder of BertSumAbs, which has the encoder's width and vocabulary.
struct DecoderConfig {
  std::int64_t layers = 6;
  std::int64_t heads = 8;
  std::int64_t feed_forward = 2048;
  double dropout = 0.2;
};

// To and from the content of a Hugging Face `config.json`. What we cannot run as `transformers`
// would is an InputError that names `file`.
BertConfig parse_bert_config(const Json& config, const std::string& file);
DecoderConfig parse_decoder_config(const Json& config, const std::string& file);
Json to_json(const BertConfig& config);
Json to_json(const DecoderConfig& config);

}  // namespace nlptrain::models
