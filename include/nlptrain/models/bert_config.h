#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "nlptrain/core/json.h"

namespace nlptrain::models {

enum class BertFamily : std::uint8_t { kBert, kDistilBert, kRoberta };

/// How the names of the family's tensors begin, as in "distilbert".
std::string tensor_prefix(BertFamily family);

struct BertConfig {
  BertFamily family = BertFamily::kBert;
  bool is_xlm = false;  ///< XLM-RoBERTa, which is RoBERTa under another name.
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
  double norm_epsilon = 1e-12;

  /// RoBERTa counts positions from after its padding token's id.
  [[nodiscard]] std::int64_t first_position() const {
    return family == BertFamily::kRoberta ? pad_id + 1 : 0;
  }
  [[nodiscard]] std::int64_t longest_sequence() const { return positions - first_position(); }

  /// The floats that the backward pass keeps: per block, 8 widths and both sides of the activation.
  [[nodiscard]] std::int64_t activations_per_token() const {
    return layers * (8 * width + 2 * feed_forward);
  }
};

std::string model_type(const BertConfig& config);
/// How its classes in `transformers` begin, as in "DistilBert".
std::string class_prefix(const BertConfig& config);

/// The decoder of BertSumAbs, which has the encoder's width and vocabulary.
struct DecoderConfig {
  std::int64_t layers = 6;
  std::int64_t heads = 8;
  std::int64_t feed_forward = 2048;
  double dropout = 0.2;
};

/// Whether a Hugging Face `config.json` is of one of the families.
bool is_bert_config(const Json& config);

// To and from the content of a Hugging Face `config.json`. What we cannot run as `transformers`
// would is an InputError that names `file`.
BertConfig parse_bert_config(const Json& config, const std::string& file);
DecoderConfig parse_decoder_config(const Json& config, const std::string& file);
Json to_json(const BertConfig& config);
Json to_json(const DecoderConfig& config);

}  // namespace nlptrain::models
