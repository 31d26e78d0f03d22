#include "config.h"

#include "../config_fields.h"

namespace nlptrain::models::bert {
namespace {

// DistilBERT has its own names for most fields.
struct FieldNames {
  const char* layers = "num_hidden_layers";
  const char* width = "hidden_size";
  const char* heads = "num_attention_heads";
  const char* feed_forward = "intermediate_size";
  const char* activation = "hidden_act";
  const char* hidden_dropout = "hidden_dropout_prob";
  const char* attention_dropout = "attention_probs_dropout_prob";
  const char* head_dropout = "classifier_dropout";
};

FieldNames field_names(Variant variant) {
  if (variant != Variant::kDistilBert) return {};
  return {"n_layers",   "dim",     "n_heads",           "hidden_dim",
          "activation", "dropout", "attention_dropout", "seq_classif_dropout"};
}

// The defaults are those of `transformers`' config classes.
Config defaults_for(const std::string& type) {
  if (type == "distilbert")
    return {.model_type = type,
            .variant = Variant::kDistilBert,
            .layers = 6,
            .segments = 0,
            .head_dropout = 0.2,
            .span_dropout = 0.1};
  if (type == "bert") return {};
  return {.model_type = type, .variant = Variant::kRoberta, .pad_id = 1};
}

}  // namespace

Config parse_config(const Json& config, const std::string& file) {
  const ConfigFields fields(config, file);
  Config bert = defaults_for(config.value("model_type", "bert"));
  const FieldNames names = field_names(bert.variant);
  fields.only(names.activation, "gelu");
  // DistilBERT's `sinusoidal_pos_embds` only says how its stored table began.
  fields.only("position_embedding_type", "absolute");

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
  if (bert.variant != Variant::kDistilBert) {
    fields.size("type_vocab_size", bert.segments);
    fields.fraction("layer_norm_eps", bert.norm_epsilon);
  } else {
    fields.fraction("qa_dropout", bert.span_dropout);
  }
  if (bert.width % bert.heads != 0)
    fields.refuse(names.heads, fmt::format("a divisor of {}", names.width));
  return bert;
}

Json to_json(const Config& config) {
  const FieldNames names = field_names(config.variant);
  Json json = {{"model_type", config.model_type},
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
  if (config.model_type == "xlm-roberta") json["transformers_version"] = "5.0.0";
  if (config.head_dropout) json[names.head_dropout] = *config.head_dropout;
  if (config.variant == Variant::kDistilBert) json["qa_dropout"] = config.span_dropout;
  if (config.variant != Variant::kDistilBert)
    json.update({{"type_vocab_size", config.segments}, {"layer_norm_eps", config.norm_epsilon}});
  return json;
}

}  // namespace nlptrain::models::bert
