#include "nlptrain/models/bertsumabs.h"

#include <ATen/ops/empty.h>

#include <cmath>

#include "nlptrain/ops/tensors.h"

namespace nlptrain::models {
namespace {

constexpr double kNormEpsilon = 1e-6;

// Sines in the even columns and cosines in the odd ones.
at::Tensor sinusoid_table(std::int64_t positions, std::int64_t width) {
  constexpr double kLongestWavelength = 10000;
  const at::Tensor table = at::empty({positions, width}, at::kFloat);
  const std::span<float> values = ops::floats_of(table);
  for (std::int64_t column = 0; column < width; ++column) {
    const double frequency = std::pow(
        kLongestWavelength, -static_cast<double>(column - column % 2) / static_cast<double>(width));
    for (std::int64_t position = 0; position < positions; ++position) {
      const double angle = static_cast<double>(position) * frequency;
      values[position * width + column] =
          static_cast<float>(column % 2 == 0 ? std::sin(angle) : std::cos(angle));
    }
  }
  return table;
}

nn::DecoderBlock declare_decoder_block(const nn::Scope& layer, std::int64_t width,
                                       const DecoderConfig& config) {
  const auto projection = [&](const nn::Scope& attention) {
    return nn::Linear{attention.matrix("in_proj_weight", 3 * width, width),
                      attention.zeros("in_proj_bias", 3 * width)};
  };
  const auto output = [&](const nn::Scope& attention) {
    return nn::AttentionOutput{config.heads, attention.dropout("weights", config.dropout),
                               attention.linear({"out_proj"}, width, width),
                               attention.dropout("output", config.dropout)};
  };
  const nn::Scope self = layer.within("self_attn");
  const nn::Scope cross = layer.within("multihead_attn");
  const nn::Linear cross_projection = projection(cross);
  return {.self_norm = layer.norm("norm1", width, kNormEpsilon),
          .queries_keys_values = projection(self),
          .self_attention = output(self),
          .cross_norm = layer.norm("norm2", width, kNormEpsilon),
          .cross_queries = cross.part_of(cross_projection, 0, width),
          .cross_keys_values = cross.part_of(cross_projection, width, 2 * width),
          .cross_attention = output(cross),
          .feed_forward_norm = layer.norm("norm3", width, kNormEpsilon),
          .feed_forward = {layer.linear({"linear1"}, width, config.feed_forward),
                           layer.linear({"linear2"}, config.feed_forward, width),
                           layer.dropout("inner", config.dropout),
                           layer.dropout("output", config.dropout)}};
}

}  // namespace

BertSumAbs::BertSumAbs(nn::Parameters& parameters, const BertSumAbsConfig& config)
    : encoder_(parameters, config.encoder, {kEncoderGroup, config.freeze_encoder}),
      sinusoids_(ops::upload(sinusoid_table(config.target_positions, config.encoder.width),
                             parameters.device())) {
  const std::int64_t width = config.encoder.width;
  const nn::Scope model(parameters, "", {kDecoderGroup});
  output_ = {model.matrix("target_embeddings.weight", config.encoder.vocabulary, width),
             model.zeros("output_bias", config.encoder.vocabulary)};
  decoder_.input_dropout = model.dropout("target_embeddings", config.decoder.dropout);
  for (std::int64_t layer = 0; layer < config.decoder.layers; ++layer) {
    decoder_.blocks.push_back(declare_decoder_block(
        model.within("decoder.layers." + std::to_string(layer)), width, config.decoder));
  }
  decoder_.final_norm = model.norm("decoder.norm", width, kNormEpsilon);
}

void BertSumAbs::copy_embeddings_to_decoder() const {
  output_.weight.variable_data().copy_(encoder_.word_embeddings().variable_data());
}

at::Tensor BertSumAbs::embed(const std::vector<std::int64_t>& ids,
                             const std::vector<std::int64_t>& positions) const {
  return ops::embedding(sinusoids_, positions)
      .add(ops::embedding(output_.weight, ids), std::sqrt(output_.weight.size(1)));
}

at::Tensor BertSumAbs::decode(const Sources& sources, const data::PackedPtr& targets) const {
  const at::Tensor memory = encoder_(sources.tokens, sources.segments);
  return decoder_.decode(embed(targets->ids, targets->positions), targets, memory, sources.tokens);
}

nn::BeamCache BertSumAbs::start_search(const Sources& sources, std::int64_t beams) const {
  return decoder_.start_search(encoder_(sources.tokens, sources.segments), *sources.tokens, beams);
}

at::Tensor BertSumAbs::next_logits(nn::BeamCache& cache,
                                   const std::vector<std::int64_t>& tokens) const {
  const std::vector<std::int64_t> positions(tokens.size(), cache.position());
  return ops::logits(decoder_.step(embed(tokens, positions), cache), output_.weight, output_.bias);
}

}  // namespace nlptrain::models
