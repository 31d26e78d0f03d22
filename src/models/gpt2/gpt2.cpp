#include "gpt2.h"
#include <cmath>
#include "../families.h"

namespace nlptrain::models::gpt2 {
namespace {

nn::Block declare_block(const nn::Scope& layer, const Config& config) {
  const std::int64_t width = config.width;
  // Layers that add to the residual stream start smaller, so that its size is the same at any
  // depth.
  const nn::Scope adding = layer.with_deviation(nn::Scope::kUsualDeviation /
                                                std::sqrt(2 * static_cast<float>(config.layers)));
  return {.attention_norm = layer.norm("ln_1", width, config.norm_epsilon),
          .attention =
              {.spec = {.heads = config.heads, .head_size = width / config.heads, .causal = true},
               .queries_keys_values = layer.transposed_linear("attn.c_attn", width, 3 * width),
               .output = adding.transposed_linear("attn.c_proj", width, width),
               .weight_dropout = layer.dropout("attn.weights", config.attention_dropout),
               .output_dropout = layer.dropout("attn.output", config.hidden_dropout)},
          .feed_forward_norm = layer.norm("ln_2", width, config.norm_epsilon),
          .feed_forward = {
              .expand = layer.transposed_linear("mlp.c_fc", width, config.feed_forward),
              .contract = adding.transposed_linear("mlp.c_proj", config.feed_forward, width),
              .output_dropout = layer.dropout("mlp.output", config.hidden_dropout),
              .activation = kernels::Activation::kTanhGelu}};
}

class Gpt2 final : public Trunk {
 public:
  Gpt2(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices)
      : Trunk(parameters, blueprint, choices),
        words_(scope().matrix("wte.weight", sizes().vocabulary, sizes().width)) {
    declare_layers();
  }

  [[nodiscard]] at::Tensor word_embeddings() const override { return words_; }

 private:
  [[nodiscard]] at::Tensor embed_words(const nn::Input& input) const override {
    return ops::embedding(words_, input.ids);
  }

  at::Tensor words_;
};

}  // namespace

Trunk::Trunk(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices)
    : scope_(parameters, "transformer.", {.frozen = choices.freeze_encoder}),
      end_id_(end_marker(*blueprint.tokenizer)) {
  if (blueprint.is_pretrained()) {
    config_ = parse_config(blueprint.stored, blueprint.config_file());
  } else {
    config_.positions = blueprint.positions.value_or(config_.positions);
  }
  settle_sizes(blueprint, choices, config_);
  if (choices.dropout)
    config_.embedding_dropout = config_.hidden_dropout = config_.attention_dropout =
        *choices.dropout;
}

void Trunk::declare_layers() {
  config_.tied = config_.tied && word_embeddings().defined();
  positions_ = scope_.matrix("wpe.weight", config_.positions, config_.width);
  stack_.input_dropout = scope_.dropout("embeddings", config_.embedding_dropout);
  for (std::int64_t layer = 0; layer < config_.layers; ++layer)
    stack_.blocks.push_back(declare_block(scope_.layer("h." + std::to_string(layer)), config_));
  stack_.final_norm = scope_.norm("ln_f", config_.width, config_.norm_epsilon);
}

at::Tensor Trunk::embed(const nn::Input& input) const {
  const at::Tensor words = embed_words(input);
  return words.add(ops::embedding(positions_, input.positions));
}

ClassifierSpec Trunk::classifier() const {
  return {.architecture = "GPT2ForSequenceClassification", .output = "score", .has_bias = false};
}

LanguageHeadSpec Trunk::language_head() const {
  return {.architecture = "GPT2LMHeadModel", .weight = config_.tied ? "" : "lm_head.weight"};
}

Json Trunk::config() const {
  Json json = to_json(config_);
  json["bos_token_id"] = json["eos_token_id"] = end_id_ ? Json(*end_id_) : Json();
  return json;
}

Json Trunk::tokenizer_config() const {
  Json settings = CausalDecoder::tokenizer_config();
  // Given token types, `transformers`' GPT-2 would add their word embeddings to every input.
  settings["model_input_names"] = Json::array({"input_ids", "attention_mask"});
  return settings;
}

Family family() {
  return {{"gpt2"}, Kind::kCausalDecoder, make<Gpt2>};
}

}  // namespace nlptrain::models::gpt2
