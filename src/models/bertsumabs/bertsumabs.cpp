#include "nlptrain/models/bertsumabs.h"

#include <cmath>

#include "../config_fields.h"
#include "../positions.h"
#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models {
namespace {

constexpr double kNormEpsilon = 1e-6;

// The defaults are the paper's.
struct DecoderConfig {
  std::int64_t layers = 6;
  std::int64_t heads = 8;
  std::int64_t feed_forward = 2048;
  double dropout = 0.2;
};

DecoderConfig settle_decoder(const Blueprint& blueprint, Choices& choices, std::int64_t width) {
  const bool is_stored = BertSumAbs::is_stored_in(blueprint.stored);
  DecoderConfig decoder;
  if (is_stored) {
    const ConfigFields fields(blueprint.stored["decoder"], blueprint.config_file());
    fields.size("layers", decoder.layers);
    fields.size("heads", decoder.heads);
    fields.size("ff", decoder.feed_forward);
    fields.fraction("dropout", decoder.dropout);
  }
  settle_decoder_layers(is_stored, choices, decoder.layers);
  settle_size("model.decoder.heads", choices.decoder_heads, is_stored, decoder.heads);
  settle_size("model.decoder.ff", choices.decoder_feed_forward, is_stored, decoder.feed_forward);
  require_heads_divide("model.decoder.heads", decoder.heads, width);
  decoder.dropout = choices.dropout.value_or(choices.decoder_dropout.value_or(decoder.dropout));

  // Checkpoints hold these keys, of a stored decoder too.
  if (choices.kept_decoder_layers.empty()) choices.decoder_layers = decoder.layers;
  choices.decoder_heads = decoder.heads;
  choices.decoder_feed_forward = decoder.feed_forward;
  if (!choices.dropout) choices.decoder_dropout = decoder.dropout;
  return decoder;
}

nn::Block declare_decoder_block(const nn::Scope& layer, std::int64_t width,
                                const DecoderConfig& config) {
  const auto projection = [&](const nn::Scope& scope) {
    return nn::Linear{scope.matrix("in_proj_weight", 3 * width, width),
                      scope.zeros("in_proj_bias", 3 * width)};
  };
  const auto attention = [&](const nn::Scope& scope, const nn::Linear& inputs, bool is_self) {
    return nn::AttentionLayer{
        .spec = {.heads = config.heads, .head_size = width / config.heads, .causal = is_self},
        .queries_keys_values = is_self ? inputs : nn::Linear(),
        .queries = is_self ? nn::Linear() : scope.part_of(inputs, 0, width),
        .keys_values = is_self ? nn::Linear() : scope.part_of(inputs, width, 2 * width),
        .output = scope.linear({"out_proj"}, width, width),
        .weight_dropout = scope.dropout("weights", config.dropout),
        .output_dropout = scope.dropout("output", config.dropout)};
  };
  const nn::Scope self = layer.within("self_attn");
  const nn::Scope cross = layer.within("multihead_attn");
  const nn::Linear cross_projection = projection(cross);
  return {.attention_norm = layer.norm("norm1", width, kNormEpsilon),
          .attention = attention(self, projection(self), /*is_self=*/true),
          .cross_norm = layer.norm("norm2", width, kNormEpsilon),
          .cross_attention = attention(cross, cross_projection, /*is_self=*/false),
          .feed_forward_norm = layer.norm("norm3", width, kNormEpsilon),
          .feed_forward = {layer.linear({"linear1"}, width, config.feed_forward),
                           layer.linear({"linear2"}, config.feed_forward, width),
                           layer.dropout("inner", config.dropout),
                           layer.dropout("output", config.dropout)}};
}

}  // namespace

BertSumAbs::BertSumAbs(nn::Parameters& parameters, std::shared_ptr<const Encoder> encoder,
                       const Blueprint& blueprint, Choices& choices, std::int64_t target_positions)
    : encoder_(std::move(encoder)) {
  const std::int64_t vocabulary = encoder_->sizes().vocabulary;
  const std::int64_t width = encoder_->sizes().width;
  const DecoderConfig config = settle_decoder(blueprint, choices, width);
  decoder_config_ = {{"layers", config.layers},
                     {"heads", config.heads},
                     {"ff", config.feed_forward},
                     {"dropout", config.dropout}};
  sinusoids_ = ops::upload(sinusoid_table(target_positions, width), parameters.device());

  const nn::Scope model(parameters, "", {kDecoderGroup});
  output_ = {model.matrix("target_embeddings.weight", vocabulary, width),
             model.zeros("output_bias", vocabulary)};
  decoder_.input_dropout = model.dropout("target_embeddings", config.dropout);
  for (std::int64_t layer = 0; layer < config.layers; ++layer)
    decoder_.blocks.push_back(declare_decoder_block(
        model.layer("decoder.layers." + std::to_string(layer)), width, config));
  decoder_.final_norm = model.norm("decoder.norm", width, kNormEpsilon);
}

void BertSumAbs::copy_embeddings_to_decoder() const {
  output_.weight.variable_data().copy_(encoder_->word_embeddings().variable_data());
}

at::Tensor BertSumAbs::decode(const nn::Input& targets, const nn::Memory& memory) const {
  const at::Tensor embedded =
      ops::embedding(sinusoids_, targets.positions)
          .add(ops::embedding(output_.weight, targets.ids), std::sqrt(output_.weight.size(1)));
  return decoder_(embedded, targets, memory);
}

Json BertSumAbs::config() const {
  Json json = encoder_->config();
  json.update({{"architectures", Json::array({"BertSumAbs"})}, {"decoder", decoder_config_}});
  return json;
}

}  // namespace nlptrain::models
