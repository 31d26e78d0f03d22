#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"
#include "nlptrain/kernels/activation.h"

namespace nlptrain::models::modernbert {

/// The defaults are ModernBERT-base's, as in `transformers`' config class.
struct Config {
  std::int64_t vocabulary = 50368;
  std::int64_t layers = 22;
  std::int64_t width = 768;
  std::int64_t heads = 12;
  std::int64_t feed_forward = 1152;  ///< Of each half of the gated layer.
  std::int64_t positions = 8192;
  std::int64_t pad_id = 50283;

  std::vector<bool> is_local;     ///< Of each layer.
  std::int64_t local_span = 128;  ///< A local layer sees half as far to each side.
  double global_theta = 160000;
  double local_theta = 10000;

  kernels::Activation activation = kernels::Activation::kGatedGelu;
  double norm_epsilon = 1e-5;
  bool has_norm_bias = false;
  bool has_attention_bias = false;
  bool has_mlp_bias = false;
  double embedding_dropout = 0;
  double attention_dropout = 0;
  double mlp_dropout = 0;

  kernels::Activation head_activation = kernels::Activation::kGelu;
  bool has_head_bias = false;
  bool has_output_bias = true;  ///< Of the masked language model.
  bool tied = true;
  bool pools_by_mean = false;
  double head_dropout = 0;
};

/// Errors name `file`.
Config parse_config(const Json& config, const std::string& file);

/// The `layer_types` of a `config.json`.
Json layer_types(const std::vector<bool>& is_local);

}  // namespace nlptrain::models::modernbert
