#include "nlptrain/models/bertsumabs.h"

#include <ATen/ops/empty.h>

#include <cmath>

#include "nlptrain/ops/recompute.h"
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

nn::DecoderBlock declare_block(const nn::Scope& layer, std::int64_t width,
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
  embedding_dropout_ = model.dropout("target_embeddings", config.decoder.dropout);
  for (std::int64_t layer = 0; layer < config.decoder.layers; ++layer) {
    blocks_.push_back(declare_block(model.within("decoder.layers." + std::to_string(layer)), width,
                                    config.decoder));
  }
  final_norm_ = model.norm("decoder.norm", width, kNormEpsilon);
}

void BertSumAbs::copy_embeddings_to_decoder() const {
  output_.weight.variable_data().copy_(encoder_.word_embeddings().variable_data());
}

at::Tensor BertSumAbs::run_decoder(const data::PackedPtr& targets, const at::Tensor& memory,
                                   const AttendToSelf& attend_to_self,
                                   const AttendToSource& attend_to_source) const {
  const at::Tensor embedded =
      ops::embedding(sinusoids_, targets->positions)
          .add(ops::embedding(output_.weight, targets->ids), std::sqrt(output_.weight.size(1)));
  ops::Branch stream{.input = embedded, .dropout = embedding_dropout_.on(targets)};
  for (std::size_t layer = 0; layer < blocks_.size(); ++layer) {
    const auto run_block = [=, this](const ops::Branch& below, const at::Tensor& source) {
      return blocks_[layer](below, targets, std::bind_front(attend_to_self, layer),
                            std::bind_front(attend_to_source, layer, source));
    };
    stream = ops::recomputable(run_block, stream, memory);
  }
  return ops::add_norm(stream, final_norm_).normed;
}

at::Tensor BertSumAbs::decode(const Sources& sources, const data::PackedPtr& targets) const {
  const auto attend_to_self = [this, targets](std::size_t layer, const at::Tensor& projected) {
    return ops::self_attention(
        projected, blocks_[layer].self_attention.between(targets, targets, /*causal=*/true));
  };
  const auto attend_to_source = [this, targets, keys = sources.tokens](std::size_t layer,
                                                                       const at::Tensor& memory,
                                                                       const at::Tensor& queries) {
    const nn::DecoderBlock& block = blocks_[layer];
    return ops::cross_attention(queries, block.cross_keys_values(memory),
                                block.cross_attention.between(targets, keys, /*causal=*/false));
  };
  return run_decoder(targets, encoder_(sources.tokens, sources.segments), attend_to_self,
                     attend_to_source);
}

nn::BeamCache BertSumAbs::start_search(const Sources& sources, std::int64_t beams) const {
  const at::Tensor memory = encoder_(sources.tokens, sources.segments);
  std::vector<at::Tensor> keys_values;
  keys_values.reserve(blocks_.size());
  for (const nn::DecoderBlock& block : blocks_)
    keys_values.push_back(block.cross_keys_values(memory));
  return {keys_values, *sources.tokens, blocks_.front().cross_attention.heads, beams};
}

at::Tensor BertSumAbs::next_logits(nn::BeamCache& cache,
                                   const std::vector<std::int64_t>& tokens) const {
  const auto step = std::make_shared<data::Packed>();
  step->ids = tokens;
  step->positions.assign(tokens.size(), cache.position());
  const auto attend_to_source = [&](std::size_t layer, const at::Tensor& /*memory*/,
                                    const at::Tensor& queries) {
    return cache.attend_to_source(layer, queries);
  };
  return output_(run_decoder(step, {}, std::bind_front(&nn::BeamCache::attend_to_self, &cache),
                             attend_to_source));
}

}  // namespace nlptrain::models
