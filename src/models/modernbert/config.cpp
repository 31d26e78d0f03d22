#include "config.h"

#include "../config_fields.h"

namespace nlptrain::models::modernbert {
namespace {

constexpr const char* kGlobal = "full_attention";
constexpr const char* kLocal = "sliding_attention";

// `transformers` 5 lists the layers' kinds, and earlier versions give a period.
std::vector<bool> parse_layers(const Json& config, const ConfigFields& fields,
                               std::int64_t layers) {
  std::vector<bool> is_local;
  if (!fields.has("layer_types")) {
    std::int64_t period = 3;
    fields.size("global_attn_every_n_layers", period);
    for (std::int64_t layer = 0; layer < layers; ++layer) is_local.push_back(layer % period != 0);
    return is_local;
  }
  for (const Json& type : config["layer_types"]) is_local.push_back(type == kLocal);
  if (std::ssize(is_local) != layers || layer_types(is_local) != config["layer_types"])
    fields.refuse("layer_types", fmt::format("{} or {} for each layer", kGlobal, kLocal));
  return is_local;
}

// Likewise, it writes `rope_parameters` where they have a key for each kind of layer.
double parse_theta(const Json& config, const std::string& file, const char* kind,
                   double otherwise) {
  const Json own = value_at_key(config, fmt::format("rope_parameters.{}", kind));
  if (!own.is_object()) return otherwise;
  const ConfigFields fields(own, file);
  fields.only("rope_type", "default");
  return fields.positive("rope_theta", otherwise);
}

kernels::Activation parse_gated_activation(const ConfigFields& fields) {
  using enum kernels::Activation;
  const kernels::Activation plain = fields.activation("hidden_activation");
  for (const kernels::Activation gated : {kGatedGelu, kGatedTanhGelu, kGatedSilu}) {
    if (ungated(gated) == plain) return gated;
  }
  fields.refuse("hidden_activation", "a GELU or SiLU");
}

}  // namespace

Config parse_config(const Json& config, const std::string& file) {
  const ConfigFields fields(config, file);
  Config bert;
  fields.size("vocab_size", bert.vocabulary);
  fields.size("num_hidden_layers", bert.layers);
  fields.size("hidden_size", bert.width);
  fields.size("num_attention_heads", bert.heads);
  fields.size("intermediate_size", bert.feed_forward);
  fields.size("max_position_embeddings", bert.positions);
  fields.size("pad_token_id", bert.pad_id, 0);
  if (bert.width % (2 * bert.heads) != 0)
    fields.refuse("num_attention_heads",
                  "such that it divides hidden_size into heads of an even size");
  // The decoders that are built of its layers say so.
  fields.only("is_causal", false);
  fields.only("causal_mask", false);

  bert.is_local = parse_layers(config, fields, bert.layers);
  fields.size("local_attention", bert.local_span);
  fields.only("rope_scaling", nullptr);
  bert.global_theta =
      parse_theta(config, file, kGlobal, fields.positive("global_rope_theta", bert.global_theta));
  if (config.contains("local_rope_theta"))
    bert.local_theta = fields.positive("local_rope_theta", bert.global_theta);
  bert.local_theta = parse_theta(config, file, kLocal, bert.local_theta);

  bert.activation = parse_gated_activation(fields);
  fields.fraction("norm_eps", bert.norm_epsilon);
  bert.has_norm_bias = fields.flag("norm_bias");
  bert.has_attention_bias = fields.flag("attention_bias");
  bert.has_mlp_bias = fields.flag("mlp_bias");
  fields.fraction("embedding_dropout", bert.embedding_dropout);
  fields.fraction("attention_dropout", bert.attention_dropout);
  fields.fraction("mlp_dropout", bert.mlp_dropout);

  bert.head_activation = fields.activation("classifier_activation");
  bert.has_head_bias = fields.flag("classifier_bias");
  bert.has_output_bias = fields.flag("decoder_bias", true);
  bert.tied = fields.flag("tie_word_embeddings", true);
  bert.pools_by_mean = config.value("classifier_pooling", Json()) == "mean";
  if (!bert.pools_by_mean && config.value("classifier_pooling", Json("cls")) != "cls")
    fields.refuse("classifier_pooling", R"("cls" or "mean")");
  fields.fraction("classifier_dropout", bert.head_dropout);
  return bert;
}

Json layer_types(const std::vector<bool>& is_local) {
  Json types = Json::array();
  for (const bool local : is_local) types.push_back(local ? kLocal : kGlobal);
  return types;
}

}  // namespace nlptrain::models::modernbert
