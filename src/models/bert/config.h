#pragma once

#include <optional>
#include <string>
#include "nlptrain/core/json.h"

namespace nlptrain::models::bert {

/// XLM-RoBERTa is RoBERTa under another name.
enum class Variant : std::uint8_t { kBert, kDistilBert, kRoberta };

struct Config {
  std::string model_type = "bert";
  Variant variant = Variant::kBert;
  std::int64_t vocabulary = 0;
  std::int64_t layers = 12;
  std::int64_t width = 768;
  std::int64_t heads = 12;
  std::int64_t feed_forward = 3072;
  std::int64_t positions = 512;
  std::int64_t segments = 2;  ///< 0 for DistilBERT.
  std::int64_t pad_id = 0;
  double hidden_dropout = 0.1;
  double attention_dropout = 0.1;
  std::optional<double> head_dropout;  ///< Of a classifier; `hidden_dropout` if unset.
  double span_dropout = 0;             ///< Only DistilBERT has any, before its head for answers.
  double norm_epsilon = 1e-12;

  /// RoBERTa counts positions from after its padding token's id.
  [[nodiscard]] std::int64_t first_position() const {
    return variant == Variant::kRoberta ? pad_id + 1 : 0;
  }
};

/// Errors name `file`.
Config parse_config(const Json& config, const std::string& file);
Json to_json(const Config& config);

}  // namespace nlptrain::models::bert
