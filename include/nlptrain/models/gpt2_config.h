#pragma once

#include <cstdint>
#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::models {

struct Gpt2Config {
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
  /// If not empty, words are embedded from these characters, and the output layer is not tied.
  std::string alphabet;

  /// The floats that the backward pass keeps: per block, 8 widths and both sides of the activation.
  [[nodiscard]] std::int64_t activations_per_token() const {
    return layers * (8 * width + 2 * feed_forward);
  }
};

/// Whether a Hugging Face `config.json` is for the functions below.
bool is_gpt2_config(const Json& config);

// To and from the content of a `config.json`. What we cannot run as `transformers` would is an
// InputError that names `file`.
Gpt2Config parse_gpt2_config(const Json& config, const std::string& file);
Json to_json(const Gpt2Config& config);

}  // namespace nlptrain::models
