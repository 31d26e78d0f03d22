#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/json.h"
#include "nlptrain/kernels/activation.h"

namespace nlptrain::models::bart {

/// The defaults are those of `transformers`' BartConfig. Marian's config has the same keys.
struct Config {
  std::string model_type = "bart";
  std::string architecture = "BartForConditionalGeneration";
  /// Or else they are sinusoids, and the embeddings have no norm.
  bool learns_positions = true;

  std::int64_t vocabulary = 50265;
  std::int64_t positions = 1024;
  std::int64_t width = 1024;
  std::int64_t layers = 12;
  std::int64_t heads = 16;
  std::int64_t feed_forward = 4096;
  std::int64_t decoder_layers = 12;
  std::int64_t decoder_heads = 16;
  std::int64_t decoder_feed_forward = 4096;
  std::string activation_name = "gelu";
  kernels::Activation activation = kernels::Activation::kGelu;
  bool scales_embeddings = false;  ///< By the root of the width.
  double dropout = 0.1;
  double attention_dropout = 0;
  double activation_dropout = 0;
  double head_dropout = 0;
  std::int64_t pad_id = 1;
  std::int64_t start_id = 2;  ///< Of the decoder.
  std::int64_t end_id = 2;
  Json others = Json::object();  ///< Stored keys that an export passes on.
};

/// `defaults` are the family's. Errors name `file`.
Config parse_config(const Json& config, const std::string& file, Config defaults);
Json to_json(const Config& config);

}  // namespace nlptrain::models::bart
