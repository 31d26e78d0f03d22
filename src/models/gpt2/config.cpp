#include "gpt2.h"

#include "../config_fields.h"

namespace nlptrain::models::gpt2 {

Config parse_config(const Json& config, const std::string& file) {
  const ConfigFields fields(config, file);
  Config gpt2;
  if (config.value("activation_function", Json()) != "gelu_pytorch_tanh")
    fields.only("activation_function", "gelu_new");
  fields.only("scale_attn_weights", true);
  fields.only("scale_attn_by_inverse_layer_idx", false);
  fields.only("add_cross_attention", false);
  fields.size("vocab_size", gpt2.vocabulary);
  fields.size("n_layer", gpt2.layers);
  fields.size("n_embd", gpt2.width);
  fields.size("n_head", gpt2.heads);
  gpt2.feed_forward = 4 * gpt2.width;
  fields.size("n_inner", gpt2.feed_forward);
  fields.size("n_positions", gpt2.positions);
  fields.fraction("embd_pdrop", gpt2.embedding_dropout);
  fields.fraction("resid_pdrop", gpt2.hidden_dropout);
  fields.fraction("attn_pdrop", gpt2.attention_dropout);
  fields.fraction("layer_norm_epsilon", gpt2.norm_epsilon);
  if (gpt2.width % gpt2.heads != 0) fields.refuse("n_head", "a divisor of n_embd");
  gpt2.tied = config.value("tie_word_embeddings", Json()) != false;
  return gpt2;
}

Json to_json(const Config& config) {
  return {{"model_type", "gpt2"},
          {"vocab_size", config.vocabulary},
          {"n_layer", config.layers},
          {"n_embd", config.width},
          {"n_head", config.heads},
          {"n_inner", config.feed_forward},
          {"n_positions", config.positions},
          {"activation_function", "gelu_new"},
          {"embd_pdrop", config.embedding_dropout},
          {"resid_pdrop", config.hidden_dropout},
          {"attn_pdrop", config.attention_dropout},
          {"layer_norm_epsilon", config.norm_epsilon},
          {"tie_word_embeddings", config.tied}};
}

}  // namespace nlptrain::models::gpt2
