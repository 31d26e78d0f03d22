#include "config.h"

#include "../config_fields.h"

namespace nlptrain::models::t5 {

Config defaults(bool is_multilingual) {
  if (!is_multilingual) return {};
  return {.is_multilingual = true,
          .vocabulary = 250112,
          .layers = 8,
          .heads = 6,
          .feed_forward = 1024,
          .gated = true,
          .tied = false,
          .scales_output = false};
}

Config parse_config(const Json& config, const std::string& file) {
  const ConfigFields fields(config, file);
  Config t5 = defaults(config.value("model_type", Json()) == "mt5");
  fields.size("vocab_size", t5.vocabulary);
  fields.size("num_layers", t5.layers);
  t5.decoder_layers = t5.layers;
  fields.size("num_decoder_layers", t5.decoder_layers);
  fields.size("d_model", t5.width);
  fields.size("num_heads", t5.heads);
  fields.size("d_kv", t5.head_size);
  fields.size("d_ff", t5.feed_forward);
  fields.fraction("dropout_rate", t5.dropout);
  fields.fraction("layer_norm_epsilon", t5.norm_epsilon);

  const Json form = config.value("feed_forward_proj", Json(t5.gated ? "gated-gelu" : "relu"));
  if (form != "relu" && form != "gated-gelu")
    fields.refuse("feed_forward_proj", R"("relu" or "gated-gelu")");
  t5.gated = form == "gated-gelu";
  fields.only("is_gated_act", t5.gated);
  fields.only("dense_act_fn", t5.gated ? "gelu_new" : "relu");

  fields.size("relative_attention_num_buckets", t5.buckets);
  fields.size("relative_attention_max_distance", t5.reach);
  if (t5.buckets < 4) fields.refuse("relative_attention_num_buckets", "at least 4");
  if (t5.reach <= t5.buckets / 2)
    fields.refuse("relative_attention_max_distance",
                  "above half of relative_attention_num_buckets");

  t5.tied = fields.flag("tie_word_embeddings", t5.tied);
  t5.scales_output = !t5.is_multilingual && fields.flag("scale_decoder_outputs", t5.tied);

  fields.token("pad_token_id", t5.pad_id, t5.vocabulary);
  t5.start_id = t5.pad_id;
  fields.token("decoder_start_token_id", t5.start_id, t5.vocabulary);
  fields.token("eos_token_id", t5.end_id, t5.vocabulary);
  if (const Json tasks = config.value("task_specific_params", Json()); tasks.is_object())
    t5.task_settings = tasks;
  return t5;
}

Json to_json(const Config& config) {
  Json json = {
      {"model_type", config.is_multilingual ? "mt5" : "t5"},
      {"architectures", Json::array({config.is_multilingual ? "MT5ForConditionalGeneration"
                                                            : "T5ForConditionalGeneration"})},
      {"is_encoder_decoder", true},
      {"vocab_size", config.vocabulary},
      {"num_layers", config.layers},
      {"num_decoder_layers", config.decoder_layers},
      {"d_model", config.width},
      {"num_heads", config.heads},
      {"d_kv", config.head_size},
      {"d_ff", config.feed_forward},
      {"feed_forward_proj", config.gated ? "gated-gelu" : "relu"},
      {"relative_attention_num_buckets", config.buckets},
      {"relative_attention_max_distance", config.reach},
      {"dropout_rate", config.dropout},
      {"layer_norm_epsilon", config.norm_epsilon},
      {"tie_word_embeddings", config.tied},
      {"scale_decoder_outputs", config.scales_output},
      {"pad_token_id", config.pad_id},
      {"decoder_start_token_id", config.start_id},
      {"eos_token_id", config.end_id}};
  // With no version, `transformers` takes so large a vocabulary for Mistral's, and warns of a bug.
  if (config.is_multilingual) json["transformers_version"] = "5.0.0";
  if (!config.task_settings.empty()) json["task_specific_params"] = config.task_settings;
  return json;
}

}  // namespace nlptrain::models::t5
