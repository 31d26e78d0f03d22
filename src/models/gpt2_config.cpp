#include "nlptrain/models/gpt2_config.h"

#include "config_fields.h"

namespace nlptrain::models {
namespace {

// Not "gpt2", which `transformers` would load with random word embeddings.
constexpr const char* kCharacterType = "nlptrain-character-gpt2";

}  // namespace

bool is_gpt2_config(const Json& config) {
  const Json type = config.value("model_type", Json());
  return type == "gpt2" || type == kCharacterType;
}

Gpt2Config parse_gpt2_config(const Json& config, const std::string& file) {
  const ConfigFields fields(config, file);
  Gpt2Config gpt2;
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
  if (config.at("model_type") == kCharacterType) {
    const Json alphabet = config.value("alphabet", Json());
    if (!alphabet.is_string() || alphabet.get_ref<const std::string&>().empty())
      fields.refuse("alphabet", "text");
    gpt2.alphabet = alphabet;
    gpt2.tied = false;
  }
  return gpt2;
}

Json to_json(const Gpt2Config& config) {
  const bool spells = !config.alphabet.empty();
  Json json = {{"model_type", spells ? kCharacterType : "gpt2"},
               {"architectures", Json::array({spells ? "CharacterGPT2" : "GPT2LMHeadModel"})},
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
  if (spells) json["alphabet"] = config.alphabet;
  return json;
}

}  // namespace nlptrain::models
