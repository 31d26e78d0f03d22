#include "nlptrain/models/bert_config.h"

#include <optional>

#include "config_fields.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::models {
namespace {

constexpr const char* kXlmType = "xlm-roberta";

// DistilBERT has its own names for most fields.
struct FieldNames {
  const char* layers;
  const char* width;
  const char* heads;
  const char* feed_forward;
  const char* activation;
  const char* hidden_dropout;
  const char* attention_dropout;
  const char* head_dropout;
};

FieldNames field_names(BertFamily family) {
  if (family == BertFamily::kDistilBert) {
    return {"n_layers",   "dim",     "n_heads",           "hidden_dim",
            "activation", "dropout", "attention_dropout", "seq_classif_dropout"};
  }
  return {"num_hidden_layers",
          "hidden_size",
          "num_attention_heads",
          "intermediate_size",
          "hidden_act",
          "hidden_dropout_prob",
          "attention_probs_dropout_prob",
          "classifier_dropout"};
}

std::optional<BertFamily> family_of(const Json& config) {
  const Json type = config.value("model_type", Json("bert"));
  if (type == kXlmType) return BertFamily::kRoberta;
  for (const auto family : {BertFamily::kBert, BertFamily::kDistilBert, BertFamily::kRoberta})
    if (type == tensor_prefix(family)) return family;
  return std::nullopt;
}

// The defaults are those of `transformers`' config classes.
BertConfig defaults_for(std::optional<BertFamily> family, const ConfigFields& fields) {
  if (!family) fields.refuse("model_type", R"("bert", "distilbert", "roberta" or "xlm-roberta")");
  if (family == BertFamily::kDistilBert)
    return {.family = BertFamily::kDistilBert, .layers = 6, .segments = 0, .head_dropout = 0.2};
  if (family == BertFamily::kRoberta) return {.family = BertFamily::kRoberta, .pad_id = 1};
  return {};
}

}  // namespace

std::string tensor_prefix(BertFamily family) {
  return ascii_lowercase(class_prefix({.family = family}));
}

std::string model_type(const BertConfig& config) {
  return config.is_xlm ? kXlmType : tensor_prefix(config.family);
}

std::string class_prefix(const BertConfig& config) {
  if (config.is_xlm) return "XLMRoberta";
  if (config.family == BertFamily::kDistilBert) return "DistilBert";
  return config.family == BertFamily::kRoberta ? "Roberta" : "Bert";
}

bool is_bert_config(const Json& config) {
  return family_of(config).has_value();
}

BertConfig parse_bert_config(const Json& config, const std::string& file) {
  const ConfigFields fields(config, file);
  BertConfig bert = defaults_for(family_of(config), fields);
  bert.is_xlm = config.value("model_type", Json()) == kXlmType;
  const FieldNames names = field_names(bert.family);
  fields.only(names.activation, "gelu");
  fields.only("position_embedding_type", "absolute");
  fields.only("sinusoidal_pos_embds", false);
  fields.only("is_decoder", false);
  fields.size("vocab_size", bert.vocabulary);
  fields.size(names.layers, bert.layers);
  fields.size(names.width, bert.width);
  fields.size(names.heads, bert.heads);
  fields.size(names.feed_forward, bert.feed_forward);
  fields.size("max_position_embeddings", bert.positions);
  fields.size("pad_token_id", bert.pad_id, 0);
  fields.fraction(names.hidden_dropout, bert.hidden_dropout);
  fields.fraction(names.attention_dropout, bert.attention_dropout);
  if (fields.has(names.head_dropout))
    fields.fraction(names.head_dropout, bert.head_dropout.emplace());
  if (bert.family != BertFamily::kDistilBert) {
    fields.size("type_vocab_size", bert.segments);
    fields.fraction("layer_norm_eps", bert.norm_epsilon);
  }
  if (bert.width % bert.heads != 0)
    fields.refuse(names.heads, fmt::format("a divisor of {}", names.width));
  return bert;
}

DecoderConfig parse_decoder_config(const Json& config, const std::string& file) {
  const ConfigFields fields(config, file);
  DecoderConfig decoder;
  fields.size("layers", decoder.layers);
  fields.size("heads", decoder.heads);
  fields.size("ff", decoder.feed_forward);
  fields.fraction("dropout", decoder.dropout);
  return decoder;
}

Json to_json(const BertConfig& config) {
  const FieldNames names = field_names(config.family);
  Json json = {{"model_type", model_type(config)},
               {"vocab_size", config.vocabulary},
               {names.layers, config.layers},
               {names.width, config.width},
               {names.heads, config.heads},
               {names.feed_forward, config.feed_forward},
               {"max_position_embeddings", config.positions},
               {"pad_token_id", config.pad_id},
               {names.activation, "gelu"},
               {names.hidden_dropout, config.hidden_dropout},
               {names.attention_dropout, config.attention_dropout}};
  // With no version, `transformers` takes so large a vocabulary for Mistral's, and warns of a bug.
  if (config.is_xlm) json["transformers_version"] = "5.0.0";
  if (config.head_dropout) json[names.head_dropout] = *config.head_dropout;
  if (config.family != BertFamily::kDistilBert)
    json.update({{"type_vocab_size", config.segments}, {"layer_norm_eps", config.norm_epsilon}});
  return json;
}

Json to_json(const DecoderConfig& config) {
  return {{"layers", config.layers},
          {"heads", config.heads},
          {"ff", config.feed_forward},
          {"dropout", config.dropout}};
}

}  // namespace nlptrain::models
