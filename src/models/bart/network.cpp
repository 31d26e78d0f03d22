#include "network.h"

#include <ATen/ops/cat.h>

#include <cmath>

#include "../positions.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models::bart {
namespace {

constexpr const char* kWords = "model.shared.weight";
constexpr const char* kOutputBias = "final_logits_bias";
constexpr double kNormEpsilon = 1e-5;
// A table of learnt positions begins with two rows that are never read.
constexpr std::int64_t kFirstPosition = 2;

std::vector<std::string> names_of_words() {
  return {kWords, "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight",
          "lm_head.weight"};
}

Config settle(const Blueprint& blueprint, Choices& choices, const Config& family,
              const Config& fresh) {
  const bool is_stored = blueprint.is_pretrained();
  Config config =
      is_stored ? parse_config(blueprint.stored, blueprint.config_file(), family) : fresh;
  // bart-large-cnn has no embedding for its tokenizer's <mask>.
  settle_sizes(blueprint, choices, config, /*may_lack_special=*/true);
  if (!is_stored) {
    config.decoder_layers = config.layers;
    config.decoder_heads = config.heads;
    config.decoder_feed_forward = config.feed_forward;
    config.positions = std::max(config.positions, blueprint.least_length);
    config.pad_id = padding_token(*blueprint.tokenizer).value_or(0);
    config.end_id = end_marker(*blueprint.tokenizer).value_or(0);
    config.start_id = family.start_id == family.pad_id ? config.pad_id : config.end_id;
  }
  settle_decoder_layers(is_stored, choices, config.decoder_layers);
  if (choices.dropout)
    config.dropout = config.attention_dropout = config.activation_dropout = config.head_dropout =
        *choices.dropout;
  return config;
}

nn::Block declare_block(const nn::Scope& layer, const Config& config, bool is_decoder) {
  const std::int64_t width = config.width;
  const std::int64_t heads = is_decoder ? config.decoder_heads : config.heads;
  // Completes a layer that has its inputs' projections.
  const auto attention = [&](const nn::Scope& scope, nn::AttentionLayer own) {
    own.spec.heads = own.spec.kv_heads = heads;
    own.spec.head_size = width / heads;
    own.output = scope.linear({"out_proj"}, width, width);
    own.weight_dropout = scope.dropout("weights", config.attention_dropout);
    own.output_dropout = scope.dropout("output", config.dropout);
    return own;
  };

  nn::Block block{.is_pre_norm = false};
  const nn::Scope self = layer.within("self_attn");
  block.attention = attention(
      self, {.spec = {.causal = is_decoder},
             .queries_keys_values = self.linear({"q_proj", "k_proj", "v_proj"}, width, width)});
  block.attention_norm = layer.norm("self_attn_layer_norm", width, kNormEpsilon);
  if (is_decoder) {
    const nn::Scope cross = layer.within("encoder_attn");
    block.cross_attention =
        attention(cross, {.queries = cross.linear({"q_proj"}, width, width),
                          .keys_values = cross.linear({"k_proj", "v_proj"}, width, width)});
    block.cross_norm = layer.norm("encoder_attn_layer_norm", width, kNormEpsilon);
  }
  const std::int64_t inner = is_decoder ? config.decoder_feed_forward : config.feed_forward;
  block.feed_forward = {.expand = layer.linear({"fc1"}, width, inner),
                        .contract = layer.linear({"fc2"}, inner, width),
                        .inner_dropout = layer.dropout("inner", config.activation_dropout),
                        .output_dropout = layer.dropout("output", config.dropout),
                        .activation = config.activation};
  block.feed_forward_norm = layer.norm("final_layer_norm", width, kNormEpsilon);
  return block;
}

}  // namespace

// Freezing the encoder freezes the word embeddings too, which the decoder shares.
Network::Network(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices,
                 const Config& family, const Config& fresh)
    : config_(settle(blueprint, choices, family, fresh)) {
  const nn::Scope reading(parameters, "", {.frozen = choices.freeze_encoder});
  // For a classifier, the decoder is part of what reads the text.
  const nn::Scope writing(parameters, "",
                          {.frozen = choices.freeze_encoder && blueprint.is_for_classifier});
  output_.weight = reading.matrix(kWords, config_.vocabulary, config_.width);
  encoder_ = declare_side(reading.within("model.encoder"), /*is_decoder=*/false);
  decoder_ = declare_side(writing.within("model.decoder"), /*is_decoder=*/true);
  if (!config_.learns_positions) {
    // All the sines come before the cosines.
    const at::Tensor table = sinusoid_table(config_.positions, config_.width);
    encoder_.positions = decoder_.positions = ops::upload(
        at::cat({table.slice(1, 0, {}, 2), table.slice(1, 1, {}, 2)}, 1), parameters.device());
  }
  // `transformers` does not train it.
  if (!blueprint.is_for_classifier)
    output_.bias = parameters.declare_flattened(parameters.declare(
        {.names = {kOutputBias}, .shape = {1, config_.vocabulary}, .role = {.frozen = true}}));
}

Network::Side Network::declare_side(const nn::Scope& scope, bool is_decoder) const {
  Side side{.stack = {.input_dropout = scope.dropout("input", config_.dropout)}};
  if (config_.learns_positions) {
    side.positions =
        scope.matrix("embed_positions.weight", kFirstPosition + config_.positions, config_.width);
    side.embedding_norm = scope.norm("layernorm_embedding", config_.width, kNormEpsilon);
  }
  for (std::int64_t layer = 0; layer < (is_decoder ? config_.decoder_layers : config_.layers);
       ++layer)
    side.stack.blocks.push_back(
        declare_block(scope.layer("layers." + std::to_string(layer)), config_, is_decoder));
  return side;
}

at::Tensor Network::embed(const Side& side, const nn::Input& input) const {
  at::Tensor words = ops::embedding(output_.weight, input.ids, config_.pad_id);
  if (config_.scales_embeddings) words = words.mul(std::sqrt(config_.width));
  if (!config_.learns_positions) return words.add(ops::embedding(side.positions, input.positions));
  const at::Tensor positions = ops::embedding(side.positions, input.positions.add(kFirstPosition));
  return ops::add_norm({.input = words, .residual = positions}, side.embedding_norm).normed;
}

at::Tensor Network::encode(const nn::Input& sources) const {
  return encoder_.stack(embed(encoder_, sources), sources);
}

at::Tensor Network::decode(const nn::Input& targets, const nn::Memory& memory) const {
  return decoder_.stack(embed(decoder_, targets), targets, memory);
}

Json Network::tokenizer_config() const {
  return {{"model_max_length", config_.positions},
          {"model_input_names", Json::array({"input_ids", "attention_mask"})}};
}

void Network::read(const nn::WeightFiles& files, const nn::NamedTensor& tensor) const {
  // Without it, it stays zero.
  if (tensor.name == kOutputBias && !files.contains(kOutputBias)) return;
  files.read(tensor.name == kWords ? files.first_of(names_of_words()) : tensor.name, tensor.values);
}

Json Network::inspect_weights(const Blueprint& blueprint) {
  const nn::WeightFiles files(blueprint.folder);
  const std::string words = files.first_of(names_of_words());
  for (const std::string& name : names_of_words()) {
    if (name != words && files.contains(name) && !files.are_equal(name, words))
      throw InputError("{}: the tensor {} differs from {}, and only tied embeddings are supported",
                       blueprint.folder.string(), name, words);
  }
  return Json::object();
}

}  // namespace nlptrain::models::bart
