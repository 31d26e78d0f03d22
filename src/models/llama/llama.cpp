
#include <algorithm>
#include <numbers>

#include "../config_fields.h"
#include "../families.h"
#include "../positions.h"
#include "config.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models::llama {
namespace {

constexpr const char* kWords = "model.embed_tokens.weight";
constexpr const char* kOutput = "lm_head.weight";

// In float32 as in `transformers`, since a last digit here is a visible angle far into a text.
at::Tensor rotary_frequencies(const Config& config) {
  const Rope& rope = config.rope;
  const at::Tensor plain = plain_rotary_frequencies(rope.theta, config.head_size);
  if (rope.original_positions == 0) return plain.div(rope.factor);
  // From 0 for waves that are scaled whole, to 1 for those that are short enough to stay.
  const at::Tensor turns =
      plain.mul(static_cast<double>(rope.original_positions) / (2 * std::numbers::pi));
  const at::Tensor kept =
      turns.sub(rope.low_frequency_factor)
          .div(std::max(rope.high_frequency_factor - rope.low_frequency_factor, 1e-9))
          .clamp(0, 1);
  return kept.neg().add(1).mul(plain).div(rope.factor).add(kept.mul(plain));
}

nn::Block declare_block(const nn::Scope& layer, const Config& config, std::int64_t window) {
  const std::int64_t width = config.width;
  nn::Block block{.attention_norm = layer.rms_norm("input_layernorm", width, config.norm_epsilon)};
  const nn::Scope attention = layer.within("self_attn");
  nn::AttentionLayer& self = block.attention;
  self.spec.heads = config.heads;
  self.spec.head_size = config.head_size;
  self.spec.kv_heads = config.kv_heads;
  self.spec.causal = true;
  self.spec.window = window;
  const std::int64_t keys = self.spec.kv_width() / 2;
  self.queries_keys_values =
      attention.joint({{"q_proj", self.spec.width()}, {"k_proj", keys}, {"v_proj", keys}}, width,
                      config.has_qkv_bias);
  if (config.has_qk_norm) {
    self.query_norm = attention.rms_norm("q_norm", config.head_size, config.norm_epsilon);
    self.key_norm = attention.rms_norm("k_norm", config.head_size, config.norm_epsilon);
  }
  self.output = attention.joint({{"o_proj", width}}, self.spec.width(), config.has_output_bias);
  self.weight_dropout = attention.dropout("weights", config.attention_dropout);

  block.feed_forward_norm = layer.rms_norm("post_attention_layernorm", width, config.norm_epsilon);
  const nn::Scope mlp = layer.within("mlp");
  block.feed_forward = {
      .expand = mlp.joint({{"gate_proj", config.feed_forward}, {"up_proj", config.feed_forward}},
                          width, config.has_mlp_bias),
      .contract = mlp.joint({{"down_proj", width}}, config.feed_forward, config.has_mlp_bias),
      .activation = kernels::Activation::kGatedSilu};
  return block;
}

Json new_config(const Blueprint& blueprint, Choices& choices) {
  constexpr std::int64_t kMultiple = 64;
  const std::int64_t width = *(choices.width = choices.width.value_or(512));
  const std::int64_t heads = *(choices.heads = choices.heads.value_or(8));
  const std::int64_t kv_heads = *(choices.kv_heads = choices.kv_heads.value_or(heads));
  choices.layers = choices.layers.value_or(8);
  // Three matrices of this size hold as many weights as two of four times the width.
  choices.feed_forward =
      choices.feed_forward.value_or(divide_rounding_up(8 * width / 3, kMultiple) * kMultiple);
  require_rotary_heads(heads, width);
  if (heads % kv_heads != 0)
    throw InputError("model.kv_heads: {} does not divide model.heads, {}", kv_heads, heads);
  const std::optional<text::TokenId> end = end_marker(*blueprint.tokenizer);
  return {{"model_type", "llama"},
          {"vocab_size", blueprint.tokenizer->size()},
          {"num_hidden_layers", *choices.layers},
          {"hidden_size", width},
          {"num_attention_heads", heads},
          {"num_key_value_heads", kv_heads},
          {"intermediate_size", *choices.feed_forward},
          {"max_position_embeddings", blueprint.positions.value_or(Config().positions)},
          {"hidden_act", "silu"},
          {"rms_norm_eps", 1e-5},
          {"rope_theta", Rope().theta},
          {"tie_word_embeddings", true},
          {"bos_token_id", nullptr},
          {"eos_token_id", end ? Json(*end) : Json()}};
}

Json settle(const Blueprint& blueprint, Choices& choices) {
  Json config =
      without_head(blueprint.is_pretrained() ? blueprint.stored : new_config(blueprint, choices));
  if (choices.dropout) config["attention_dropout"] = *choices.dropout;
  return config;
}

// As `transformers` does, an output layer that differs from the embeddings is not tied to them.
Json inspect_weights(const Blueprint& blueprint) {
  const nn::WeightFiles files(blueprint.folder);
  if (blueprint.stored.value("tie_word_embeddings", Json()) != true || !files.contains(kOutput) ||
      !files.contains(kWords))
    return Json::object();
  return {{"tie_word_embeddings", files.are_equal(kOutput, kWords)}};
}

class Llama final : public CausalDecoder {
 public:
  Llama(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices)
      : json_(settle(blueprint, choices)), config_(parse_config(json_, blueprint.config_file())) {
    settle_sizes(blueprint, choices, config_);
    settle_size("model.kv_heads", choices.kv_heads, blueprint.is_pretrained(), config_.kv_heads);
    const nn::Scope model(parameters, "model.", {.frozen = choices.freeze_encoder});
    words_ = model.matrix("embed_tokens.weight", config_.vocabulary, config_.width);
    stack_.rotary_frequencies = {ops::upload(rotary_frequencies(config_), parameters.device())};
    for (std::int64_t layer = 0; layer < config_.layers; ++layer)
      stack_.blocks.push_back(declare_block(model.layer("layers." + std::to_string(layer)), config_,
                                            config_.windows[layer]));
    stack_.final_norm = model.rms_norm("norm", config_.width, config_.norm_epsilon);
  }

  [[nodiscard]] Sizes sizes() const override {
    constexpr std::int64_t kUsualSequence = 2048;
    return {config_.vocabulary, config_.width, config_.positions,
            std::min(config_.positions, kUsualSequence)};
  }
  [[nodiscard]] const nn::LayerStack& stack() const override { return stack_; }
  [[nodiscard]] at::Tensor word_embeddings() const override { return words_; }
  [[nodiscard]] at::Tensor embed(const nn::Input& input) const override {
    return ops::embedding(words_, input.ids, config_.pad_id);
  }

  void read(const nn::WeightFiles& files, const nn::NamedTensor& tensor) const override {
    files.read(
        config_.tied && tensor.name == kWords ? files.first_of({kWords, kOutput}) : tensor.name,
        tensor.values);
  }

  [[nodiscard]] ClassifierSpec classifier() const override {
    return {.architecture = config_.class_prefix + "ForSequenceClassification",
            .output = "score",
            .has_bias = false};
  }
  [[nodiscard]] LanguageHeadSpec language_head() const override {
    return {.architecture = config_.class_prefix + "ForCausalLM",
            .weight = config_.tied ? "" : kOutput};
  }
  [[nodiscard]] Json config() const override { return json_; }
  [[nodiscard]] Json tokenizer_config() const override {
    Json settings = CausalDecoder::tokenizer_config();
    settings["model_input_names"] = Json::array({"input_ids", "attention_mask"});
    return settings;
  }

 private:
  Json json_;
  Config config_;
  at::Tensor words_;
  nn::LayerStack stack_;
};

}  // namespace

Family family() {
  return {.model_types = {"llama", "mistral", "qwen2", "qwen3"},
          .kind = Kind::kCausalDecoder,
          .make = make<Llama>,
          .inspect_weights = inspect_weights,
          .groups_queries = true};
}

}  // namespace nlptrain::models::llama
