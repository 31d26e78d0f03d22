#include "nlptrain/models/bert_config.h"

#include "nlptrain/core/error.h"

namespace nlptrain::models {
namespace {

class Fields {
 public:
  Fields(const Json& config, const std::string& file) : config_(config), file_(file) {}

  void size(const char* key, std::int64_t& value) const {
    constexpr std::int64_t kLargest = 100'000'000;
    const Json given = config_.contains(key) ? config_[key] : Json(value);
    if (!given.is_number_integer() || given < 1 || given > kLargest)
      refuse(key, "a positive whole number");
    value = given;
  }

  void fraction(const char* key, double& value) const {
    if (!config_.contains(key)) return;
    if (!config_[key].is_number() || config_[key] < 0 || config_[key] >= 1)
      refuse(key, "at least 0 and below 1");
    value = config_[key];
  }

  void only(const char* key, const Json& supported) const {
    if (config_.contains(key) && config_[key] != supported) refuse(key, to_line(supported));
  }

  [[noreturn]] void refuse(const char* key, const std::string& expected) const {
    throw InputError("{}: {} must be {}, got {}", file_, key, expected,
                     config_.contains(key) ? to_line(config_[key]) : "nothing");
  }

 private:
  const Json& config_;
  const std::string& file_;
};

}  // namespace

BertConfig parse_bert_config(const Json& config, const std::string& file) {
  const Fields fields(config, file);
  fields.only("model_type", "bert");
  fields.only("hidden_act", "gelu");
  fields.only("position_embedding_type", "absolute");
  fields.only("is_decoder", false);
  BertConfig bert;
  fields.size("vocab_size", bert.vocabulary);
  fields.size("num_hidden_layers", bert.layers);
  fields.size("hidden_size", bert.width);
  fields.size("num_attention_heads", bert.heads);
  fields.size("intermediate_size", bert.feed_forward);
  fields.size("max_position_embeddings", bert.positions);
  fields.size("type_vocab_size", bert.segments);
  fields.fraction("hidden_dropout_prob", bert.hidden_dropout);
  fields.fraction("attention_probs_dropout_prob", bert.attention_dropout);
  fields.fraction("layer_norm_eps", bert.norm_epsilon);
  if (bert.width % bert.heads != 0)
    fields.refuse("num_attention_heads", "a divisor of hidden_size");
  return bert;
}

DecoderConfig parse_decoder_config(const Json& config, const std::string& file) {
  const Fields fields(config, file);
  DecoderConfig decoder;
  fields.size("layers", decoder.layers);
  fields.size("heads", decoder.heads);
  fields.size("ff", decoder.feed_forward);
  fields.fraction("dropout", decoder.dropout);
  return decoder;
}

Json to_json(const BertConfig& config) {
  return {{"model_type", "bert"},
          {"vocab_size", config.vocabulary},
          {"num_hidden_layers", config.layers},
          {"hidden_size", config.width},
          {"num_attention_heads", config.heads},
          {"intermediate_size", config.feed_forward},
          {"max_position_embeddings", config.positions},
          {"type_vocab_size", config.segments},
          {"hidden_act", "gelu"},
          {"hidden_dropout_prob", config.hidden_dropout},
          {"attention_probs_dropout_prob", config.attention_dropout},
          {"layer_norm_eps", config.norm_epsilon}};
}

Json to_json(const DecoderConfig& config) {
  return {{"layers", config.layers},
          {"heads", config.heads},
          {"ff", config.feed_forward},
          {"dropout", config.dropout}};
}

}  // namespace nlptrain::models
