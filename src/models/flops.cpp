#include "nlptrain/models/flops.h"

namespace nlptrain::models {
namespace {

// A product is done once forward, and once more for each operand that needs a gradient.
constexpr std::int64_t kTrained = 3;
constexpr std::int64_t kTrainedOnFrozenInput = 2;
constexpr std::int64_t kFrozen = 1;

std::int64_t linear(std::int64_t rows, std::int64_t inputs, std::int64_t outputs) {
  return 2 * rows * inputs * outputs;
}

std::int64_t causal_pairs(std::int64_t tokens) {
  return tokens * (tokens + 1) / 2;
}

// The forward products of the sublayers. `pairs` are those of a query and a key that it may see.
struct Sublayers {
  std::int64_t width;
  std::int64_t inner_width;
  std::int64_t attention_width = width;
  std::int64_t inner_products = 2;  // A gate is one more.

  [[nodiscard]] std::int64_t keys_values(std::int64_t rows) const {
    return linear(rows, width, 2 * attention_width);
  }
  // The queries, the scores, the weighted sums and their projection.
  [[nodiscard]] std::int64_t attention(std::int64_t queries, std::int64_t pairs) const {
    return 2 * linear(queries, width, attention_width) + 2 * linear(pairs, attention_width, 1);
  }
  [[nodiscard]] std::int64_t block(std::int64_t queries, std::int64_t keys,
                                   std::int64_t pairs) const {
    return keys_values(keys) + attention(queries, pairs) +
           inner_products * linear(queries, width, inner_width);
  }
};

// One decoder block, forward and backward.
std::int64_t decoder_block_flops(const Sublayers& layer, bool source_is_frozen,
                                 std::int64_t source_tokens, std::int64_t target_tokens) {
  const std::int64_t on_target =
      layer.block(target_tokens, target_tokens, causal_pairs(target_tokens)) +
      layer.attention(target_tokens, target_tokens * source_tokens);
  return kTrained * on_target +
         (source_is_frozen ? kTrainedOnFrozenInput : kTrained) * layer.keys_values(source_tokens);
}

// Forward. The last block gives only `last_rows` rows.
std::int64_t encoder_flops(const BertConfig& encoder, std::int64_t tokens, std::int64_t last_rows) {
  const Sublayers layer{encoder.width, encoder.feed_forward};
  return (encoder.layers - 1) * layer.block(tokens, tokens, tokens * tokens) +
         layer.block(last_rows, tokens, last_rows * tokens);
}

}  // namespace

std::int64_t classifier_flops(const BertConfig& encoder, bool is_frozen, std::int64_t outputs,
                              std::int64_t tokens) {
  return (is_frozen ? kFrozen : kTrained) * encoder_flops(encoder, tokens, 1) +
         (is_frozen ? kTrainedOnFrozenInput : kTrained) * linear(1, encoder.width, encoder.width) +
         kTrained * linear(1, encoder.width, outputs);
}

std::int64_t masked_lm_flops(const BertConfig& encoder, std::int64_t tokens,
                             std::int64_t predicted) {
  return kTrained * (encoder_flops(encoder, tokens, tokens) +
                     linear(predicted, encoder.width, encoder.width + encoder.vocabulary));
}

std::int64_t gpt2_flops(const Gpt2Config& model, std::int64_t tokens, std::int64_t predicted) {
  const Sublayers layer{model.width, model.feed_forward};
  return kTrained * (model.layers * layer.block(tokens, tokens, causal_pairs(tokens)) +
                     linear(predicted, model.width, model.vocabulary));
}

std::int64_t bertsumabs_flops(const BertConfig& encoder, bool is_frozen,
                              const DecoderConfig& decoder, std::int64_t source_tokens,
                              std::int64_t target_tokens) {
  const Sublayers layer{encoder.width, decoder.feed_forward};
  return (is_frozen ? kFrozen : kTrained) * encoder_flops(encoder, source_tokens, source_tokens) +
         decoder.layers * decoder_block_flops(layer, is_frozen, source_tokens, target_tokens) +
         kTrained * linear(target_tokens, encoder.width, encoder.vocabulary);
}

std::int64_t t5_flops(const T5Config& model, bool freezes_encoder, std::int64_t source_tokens,
                      std::int64_t target_tokens) {
  const Sublayers layer{model.width, model.feed_forward, model.attention_width(),
                        model.gated ? 3 : 2};
  const std::int64_t output_passes = freezes_encoder && model.tied ? kTrained - 1 : kTrained;
  return (freezes_encoder ? kFrozen : kTrained) * model.layers *
             layer.block(source_tokens, source_tokens, source_tokens * source_tokens) +
         model.decoder_layers *
             decoder_block_flops(layer, freezes_encoder, source_tokens, target_tokens) +
         output_passes * linear(target_tokens, model.width, model.vocabulary);
}

}  // namespace nlptrain::models
