#include "config.h"

#include "../config_fields.h"

namespace nlptrain::models::bart {

Config parse_config(const Json& config, const std::string& file, Config defaults) {
  const ConfigFields fields(config, file);
  Config bart = std::move(defaults);
  fields.size("vocab_size", bart.vocabulary);
  fields.size("max_position_embeddings", bart.positions);
  fields.size("d_model", bart.width);
  fields.size("encoder_layers", bart.layers);
  fields.size("encoder_attention_heads", bart.heads);
  fields.size("encoder_ffn_dim", bart.feed_forward);
  fields.size("decoder_layers", bart.decoder_layers);
  fields.size("decoder_attention_heads", bart.decoder_heads);
  fields.size("decoder_ffn_dim", bart.decoder_feed_forward);
  if (bart.width % bart.heads != 0)
    fields.refuse("encoder_attention_heads", "a divisor of d_model");
  if (bart.width % bart.decoder_heads != 0)
    fields.refuse("decoder_attention_heads", "a divisor of d_model");

  bart.activation = fields.activation("activation_function");
  if (fields.has("activation_function")) bart.activation_name = config["activation_function"];
  bart.scales_embeddings = fields.flag("scale_embedding");
  fields.fraction("dropout", bart.dropout);
  fields.fraction("attention_dropout", bart.attention_dropout);
  fields.fraction("activation_dropout", bart.activation_dropout);
  fields.fraction("classifier_dropout", bart.head_dropout);
  fields.only("encoder_layerdrop", 0);
  fields.only("decoder_layerdrop", 0);
  fields.only("is_encoder_decoder", true);
  fields.only("tie_word_embeddings", true);
  fields.only("share_encoder_decoder_embeddings", true);

  fields.token("pad_token_id", bart.pad_id, bart.vocabulary);
  fields.token("decoder_start_token_id", bart.start_id, bart.vocabulary);
  fields.token("eos_token_id", bart.end_id, bart.vocabulary);
  for (const char* key : {"bos_token_id", "task_specific_params"}) {
    if (fields.has(key)) bart.others[key] = config[key];
  }
  return bart;
}

Json to_json(const Config& config) {
  Json json = {{"model_type", config.model_type},
               {"architectures", Json::array({config.architecture})},
               {"is_encoder_decoder", true},
               {"vocab_size", config.vocabulary},
               {"max_position_embeddings", config.positions},
               {"d_model", config.width},
               {"encoder_layers", config.layers},
               {"encoder_attention_heads", config.heads},
               {"encoder_ffn_dim", config.feed_forward},
               {"decoder_layers", config.decoder_layers},
               {"decoder_attention_heads", config.decoder_heads},
               {"decoder_ffn_dim", config.decoder_feed_forward},
               {"activation_function", config.activation_name},
               {"scale_embedding", config.scales_embeddings},
               {"dropout", config.dropout},
               {"attention_dropout", config.attention_dropout},
               {"activation_dropout", config.activation_dropout},
               {"classifier_dropout", config.head_dropout},
               {"pad_token_id", config.pad_id},
               {"decoder_start_token_id", config.start_id},
               {"eos_token_id", config.end_id},
               // The search is in generation_config.json. Left out, this would be the class's own.
               {"forced_eos_token_id", nullptr}};
  json.update(config.others);
  return json;
}

}  // namespace nlptrain::models::bart
