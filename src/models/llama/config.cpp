#include "config.h"

#include <map>

#include "../config_fields.h"

namespace nlptrain::models::llama {
namespace {

// `transformers` 5 writes `rope_parameters`, and earlier versions `rope_scaling` and `rope_theta`.
Rope parse_rope(const Json& config, const std::string& file, std::int64_t positions) {
  const ConfigFields outer(config, file);
  const char* key = outer.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
  const Json own = outer.has(key) ? config[key] : Json::object();
  if (!own.is_object()) outer.refuse(key, "an object");
  const ConfigFields fields(own, file + ": " + key);
  outer.only("partial_rotary_factor", 1);
  fields.only("partial_rotary_factor", 1);

  Rope rope;
  rope.theta = fields.positive("rope_theta", outer.positive("rope_theta", rope.theta));
  const char* type_key = fields.has("rope_type") ? "rope_type" : "type";
  const Json type = fields.has(type_key) ? own[type_key] : Json("default");
  if (type == "default") return rope;
  if (type != "linear" && type != "llama3")
    fields.refuse(type_key, R"("default", "linear" or "llama3")");
  rope.factor = fields.positive("factor");
  if (type == "linear") return rope;
  rope.original_positions = positions;
  fields.size("original_max_position_embeddings", rope.original_positions);
  rope.low_frequency_factor = fields.positive("low_freq_factor");
  rope.high_frequency_factor = fields.positive("high_freq_factor");
  if (rope.high_frequency_factor < rope.low_frequency_factor)
    fields.refuse("high_freq_factor", "at least low_freq_factor");
  return rope;
}

std::vector<std::int64_t> parse_windows(const Json& config, const ConfigFields& fields,
                                        std::int64_t layers) {
  const std::string type = config["model_type"];
  const bool is_qwen = type.starts_with("qwen");
  std::vector<std::int64_t> windows(layers);
  const bool slides = is_qwen ? fields.flag("use_sliding_window") : type == "mistral";
  std::int64_t window = 0;
  if (slides && !config.value("sliding_window", Json(0)).is_null())
    fields.size("sliding_window", window = 4096);
  std::int64_t full_layers = is_qwen ? 28 : 0;
  if (is_qwen) fields.size("max_window_layers", full_layers, 0);
  for (std::int64_t layer = full_layers; layer < layers; ++layer) windows[layer] = window;
  if (!fields.has("layer_types") || type == "llama") return windows;

  const Json& types = config["layer_types"];
  if (!types.is_array() || std::ssize(types) != layers)
    fields.refuse("layer_types", "a list with one type for each layer");
  for (std::int64_t layer = 0; layer < layers; ++layer) {
    const bool is_sliding = window > 0 && types[layer] == "sliding_attention";
    if (!is_sliding && types[layer] != "full_attention")
      fields.refuse("layer_types", "full_attention, or sliding_attention with a sliding_window");
    windows[layer] = is_sliding ? window : 0;
  }
  return windows;
}

}  // namespace

// The defaults are those of `transformers`' config classes.
Config parse_config(const Json& config, const std::string& file) {
  constexpr std::int64_t kMostLayers = 10'000;
  const ConfigFields fields(config, file);
  const std::string type = config["model_type"];
  const std::map<std::string, Config> defaults{
      {"llama", {}},
      {"mistral", {.class_prefix = "Mistral", .kv_heads = 8, .positions = 131072}},
      {"qwen2",
       {.class_prefix = "Qwen2", .kv_heads = 32, .positions = 32768, .has_qkv_bias = true}},
      {"qwen3",
       {.class_prefix = "Qwen3",
        .kv_heads = 32,
        .head_size = 128,
        .positions = 32768,
        .has_qk_norm = true}}};
  Config own = defaults.at(type);
  if (config.value("hidden_act", Json()) != "swish") fields.only("hidden_act", "silu");
  fields.only("is_causal", true);
  for (const char* key : {"quantization_config", "attention_chunk_size"}) {
    if (fields.has(key)) fields.refuse(key, "absent");
  }

  fields.size("vocab_size", own.vocabulary);
  fields.size("num_hidden_layers", own.layers);
  if (own.layers > kMostLayers)
    fields.refuse("num_hidden_layers", fmt::format("at most {}", kMostLayers));
  fields.size("hidden_size", own.width);
  fields.size("num_attention_heads", own.heads);
  if (own.kv_heads == 0 || config.contains("num_key_value_heads")) own.kv_heads = own.heads;
  fields.size("num_key_value_heads", own.kv_heads);
  if (own.heads % own.kv_heads != 0)
    fields.refuse("num_key_value_heads", "a divisor of num_attention_heads");
  if (own.head_size == 0) own.head_size = own.width / own.heads;
  fields.size("head_dim", own.head_size);
  if (own.head_size % 2 != 0) fields.refuse("head_dim", "even");
  fields.size("intermediate_size", own.feed_forward);
  fields.size("max_position_embeddings", own.positions);
  fields.fraction("rms_norm_eps", own.norm_epsilon);
  fields.fraction("attention_dropout", own.attention_dropout);
  own.rope = parse_rope(config, file, own.positions);
  own.windows = parse_windows(config, fields, own.layers);

  if (type == "llama" || type == "qwen3")
    own.has_qkv_bias = own.has_output_bias = fields.flag("attention_bias");
  own.has_mlp_bias = type == "llama" && fields.flag("mlp_bias");
  own.tied = fields.flag("tie_word_embeddings");
  if (const Json pad = config.value("pad_token_id", Json()); pad.is_number_integer())
    own.pad_id = pad.get<std::int64_t>();
  return own;
}

}  // namespace nlptrain::models::llama
