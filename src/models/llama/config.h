#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::models::llama {

/// Rotary frequencies are divided by `factor`: all of them, or in Llama 3 the low ones.
struct Rope {
  double theta = 10000;
  double factor = 1;
  std::int64_t original_positions = 0;  ///< 0 unless it is Llama 3's scaling.
  double low_frequency_factor = 1;
  double high_frequency_factor = 4;
};

struct Config {
  std::string class_prefix = "Llama";  ///< In `transformers`.
  std::int64_t vocabulary = 0;
  std::int64_t layers = 0;
  std::int64_t width = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t head_size = 0;
  std::int64_t feed_forward = 0;
  std::int64_t positions = 2048;
  std::vector<std::int64_t> windows;  ///< Of each layer; 0 for none.
  Rope rope;
  double norm_epsilon = 1e-6;
  double attention_dropout = 0;
  bool has_qkv_bias = false;
  bool has_output_bias = false;  ///< Of attention.
  bool has_mlp_bias = false;
  bool has_qk_norm = false;
  bool tied = false;
  std::optional<std::int64_t> pad_id;
};

/// Errors name `file`.
Config parse_config(const Json& config, const std::string& file);

}  // namespace nlptrain::models::llama
