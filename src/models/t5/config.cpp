#include "config.h"

#include "../config_fields.h"

namespace nlptrain::models::t5 {

Config parse_config(const Json& config, const std::string& file) {
  const ConfigFields fields(config, file);
  Config t5;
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

  const Json form = config.value("feed_forward_proj", Json("relu"));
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

  t5.tied = config.value("tie_word_embeddings", Json()) != false;
  t5.scales_output = config.value("scale_decoder_outputs", Json(t5.tied)) != false;

  const auto token = [&](const char* key, std::int64_t& id) {
    fields.size(key, id, 0);
    if (id >= t5.vocabulary) fields.refuse(key, "below vocab_size");
  };
  token("pad_token_id", t5.pad_id);
  t5.start_id = t5.pad_id;
  token("decoder_start_token_id", t5.start_id);
  token("eos_token_id", t5.end_id);
  if (const Json tasks = config.value("task_specific_params", Json()); tasks.is_object())
    t5.task_settings = tasks;
  return t5;
}

Json to_json(const Config& config) {
  Json json = {{"model_type", "t5"},
               {"architectures", Json::array({"T5ForConditionalGeneration"})},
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
  if (!config.task_settings.empty()) json["task_specific_params"] = config.task_settings;
  return json;
}

}  // namespace nlptrain::models::t5
