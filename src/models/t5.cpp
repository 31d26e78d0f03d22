#include "nlptrain/models/t5.h"

#include <ATen/ops/empty.h>
#include <fmt/format.h>

#include <cmath>

#include "nlptrain/ops/recompute.h"

namespace nlptrain::models {
namespace {

constexpr const char* kWords = "shared.weight";
constexpr const char* kOutput = "lm_head.weight";

float inverse_root(std::int64_t size) {
  return 1 / std::sqrt(static_cast<float>(size));
}

// Declares the sublayers of the encoder or the decoder, with the paper's initial values. They are
// in the order of the forward pass.
class Stack {
 public:
  Stack(nn::Scope scope, const T5Config& config)
      : scope_(std::move(scope)),
        config_(config),
        // The first block has it, and all use it.
        bias_{sublayer(0, 0)
                  .with_deviation(inverse_root(config.width))
                  .matrix("SelfAttention.relative_attention_bias.weight", config.buckets,
                          config.heads),
              config.reach} {}

  [[nodiscard]] nn::PreNormBlock encoder_block(std::int64_t block) const {
    const nn::Scope self = sublayer(block, 0).within("SelfAttention");
    return {.attention_norm = norm(sublayer(block, 0)),
            .queries_keys_values = projection(self, {"q", "k", "v"}),
            .attention = attention(self, bias_),
            .feed_forward_norm = norm(sublayer(block, 1)),
            .feed_forward = feed_forward(sublayer(block, 1))};
  }

  [[nodiscard]] nn::DecoderBlock decoder_block(std::int64_t block) const {
    const nn::Scope self = sublayer(block, 0).within("SelfAttention");
    const nn::Scope cross = sublayer(block, 1).within("EncDecAttention");
    return {.self_norm = norm(sublayer(block, 0)),
            .queries_keys_values = projection(self, {"q", "k", "v"}),
            .self_attention = attention(self, bias_),
            .cross_norm = norm(sublayer(block, 1)),
            .cross_queries = projection(cross, {"q"}),
            .cross_keys_values = projection(cross, {"k", "v"}),
            .cross_attention = attention(cross, {}),
            .feed_forward_norm = norm(sublayer(block, 2)),
            .feed_forward = feed_forward(sublayer(block, 2))};
  }

  [[nodiscard]] ops::Norm final_norm() const {
    return scope_.rms_norm("final_layer_norm", config_.width, config_.norm_epsilon);
  }
  [[nodiscard]] nn::DropoutSite dropout(const std::string& name) const {
    return scope_.dropout(name, config_.dropout);
  }

 private:
  [[nodiscard]] nn::Scope sublayer(std::int64_t block, int number) const {
    return scope_.within(fmt::format("block.{}.layer.{}", block, number));
  }

  [[nodiscard]] ops::Norm norm(const nn::Scope& scope) const {
    return scope.rms_norm("layer_norm", config_.width, config_.norm_epsilon);
  }

  // Scores are not scaled, so queries start smaller instead.
  [[nodiscard]] nn::Linear projection(const nn::Scope& scope,
                                      const std::vector<std::string>& names) const {
    const float first = names.front() == "q" ? inverse_root(config_.head_size) : 1;
    return scope.with_deviation(inverse_root(config_.width))
        .projection(names, config_.width, config_.attention_width(), first);
  }

  [[nodiscard]] nn::AttentionOutput attention(const nn::Scope& scope,
                                              const ops::RelativeBias& bias) const {
    return {.heads = config_.heads,
            .weight_dropout = scope.dropout("weights", config_.dropout),
            .projection = scope.with_deviation(inverse_root(config_.attention_width()))
                              .projection({"o"}, config_.attention_width(), config_.width),
            .output_dropout = scope.dropout("output", config_.dropout),
            .scales = false,
            .bias = bias};
  }

  [[nodiscard]] nn::FeedForward feed_forward(const nn::Scope& layer) const {
    using Names = std::vector<std::string>;
    const nn::Scope scope = layer.within("DenseReluDense");
    return {
        .expand = scope.with_deviation(inverse_root(config_.width))
                      .projection(config_.gated ? Names{"wi_0", "wi_1"} : Names{"wi"},
                                  config_.width, config_.feed_forward),
        .contract = scope.with_deviation(inverse_root(config_.feed_forward))
                        .projection({"wo"}, config_.feed_forward, config_.width),
        .inner_dropout = scope.dropout("inner", config_.dropout),
        .output_dropout = scope.dropout("output", config_.dropout),
        .activation = config_.gated ? kernels::Activation::kGatedGelu : kernels::Activation::kRelu};
  }

  nn::Scope scope_;
  const T5Config& config_;
  ops::RelativeBias bias_;
};

// Tied tensors are saved under any one of their names.
std::string stored_name_of_words(const nn::WeightFiles& files) {
  for (const char* name : {kWords, "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"}) {
    if (files.contains(name)) return name;
  }
  return kWords;
}

}  // namespace

T5::T5(nn::Parameters& parameters, const T5Config& config, bool freezes_encoder)
    : scales_output_(config.scales_output) {
  const nn::Scope reading(parameters, "", {.frozen = freezes_encoder});
  const nn::Scope writing(parameters, "", {});
  words_ = reading.with_deviation(1).matrix(kWords, config.vocabulary, config.width);

  const Stack encoder(reading.within("encoder"), config);
  encoder_.input_dropout = encoder.dropout("input");
  for (std::int64_t block = 0; block < config.layers; ++block)
    encoder_.blocks.push_back(encoder.encoder_block(block));
  encoder_.final_norm = encoder.final_norm();
  encoder_.output_dropout = encoder.dropout("output");

  const Stack decoder(writing.within("decoder"), config);
  decoder_.input_dropout = decoder.dropout("input");
  for (std::int64_t block = 0; block < config.decoder_layers; ++block)
    decoder_.blocks.push_back(decoder.decoder_block(block));
  decoder_.final_norm = decoder.final_norm();
  output_dropout_ = decoder.dropout("output");
  output_.weight = config.tied ? words_
                               : writing.with_deviation(inverse_root(config.width))
                                     .matrix(kOutput, config.vocabulary, config.width);
}

bool T5::has_own_output(const nn::WeightFiles& files, const T5Config& config) {
  if (!files.contains(kOutput)) return false;
  const auto read = [&](const std::string& name) {
    const at::Tensor values = at::empty({config.vocabulary, config.width}, at::kFloat);
    files.read(name, values);
    return values;
  };
  return !read(kOutput).equal(read(stored_name_of_words(files)));
}

void T5::load(const nn::Parameters& parameters, const nn::WeightFiles& files) {
  nn::load_each(parameters, [&](const nn::NamedTensor& tensor) {
    files.read(tensor.name == kWords ? stored_name_of_words(files) : tensor.name, tensor.values);
  });
}

at::Tensor T5::encode(const data::PackedPtr& sources) const {
  ops::Branch stream{.input = ops::embedding(words_, sources->ids),
                     .dropout = encoder_.input_dropout.on(sources)};
  for (const nn::PreNormBlock& block : encoder_.blocks) {
    const auto run = [&block, sources](const ops::Branch& below, const at::Tensor& /*context*/) {
      return block(below, sources, [&](const at::Tensor& projected) {
        return ops::self_attention(projected,
                                   block.attention.between(sources, sources, /*causal=*/false));
      });
    };
    stream = ops::recomputable(run, stream);
  }
  return ops::dropout(ops::add_norm(stream, encoder_.final_norm).normed,
                      encoder_.output_dropout.on(sources));
}

at::Tensor T5::scaled(const at::Tensor& states) const {
  return scales_output_ ? states.mul(inverse_root(states.size(1))) : states;
}

at::Tensor T5::decode(const data::PackedPtr& sources, const data::PackedPtr& targets) const {
  const at::Tensor memory = encode(sources);
  const at::Tensor states =
      decoder_.decode(ops::embedding(words_, targets->ids), targets, memory, sources);
  return scaled(ops::dropout(states, output_dropout_.on(targets)));
}

nn::BeamCache T5::start_search(const data::PackedPtr& sources, std::int64_t beams) const {
  return decoder_.start_search(encode(sources), *sources, beams);
}

at::Tensor T5::next_logits(nn::BeamCache& cache, const std::vector<std::int64_t>& tokens) const {
  return ops::logits(scaled(decoder_.step(ops::embedding(words_, tokens), cache)), output_.weight);
}

}  // namespace nlptrain::models
