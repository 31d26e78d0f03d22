#include <ATen/ops/empty.h>
#include <fmt/format.h>

#include <cmath>

#include "../families.h"
#include "config.h"
#include "nlptrain/core/log.h"
#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/products.h"

namespace nlptrain::models::t5 {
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
  Stack(nn::Scope scope, const Config& config, bool is_decoder)
      : scope_(std::move(scope)),
        config_(config),
        is_decoder_(is_decoder),
        // It is named after the first block, but all use it, so it belongs to no layer.
        bias_{scope_.within("block.0.layer.0")
                  .with_deviation(inverse_root(config.width))
                  .matrix("SelfAttention.relative_attention_bias.weight", config.buckets,
                          config.heads),
              config.reach} {}

  [[nodiscard]] nn::LayerStack declare(std::int64_t layers) const {
    nn::LayerStack stack{.input_dropout = scope_.dropout("input", config_.dropout),
                         .output_dropout = scope_.dropout("output", config_.dropout)};
    for (std::int64_t number = 0; number < layers; ++number) stack.blocks.push_back(block(number));
    stack.final_norm = scope_.rms_norm("final_layer_norm", config_.width, config_.norm_epsilon);
    return stack;
  }

 private:
  [[nodiscard]] nn::Block block(std::int64_t number) const {
    const nn::Scope self = sublayer(number, 0).within("SelfAttention");
    nn::Block block{.attention_norm = norm(sublayer(number, 0))};
    block.attention = attention(self, {.spec = {.causal = is_decoder_, .bias = bias_},
                                       .queries_keys_values = projection(self, {"q", "k", "v"})});
    if (is_decoder_) {
      const nn::Scope cross = sublayer(number, 1).within("EncDecAttention");
      block.cross_norm = norm(sublayer(number, 1));
      block.cross_attention = attention(cross, {.queries = projection(cross, {"q"}),
                                                .keys_values = projection(cross, {"k", "v"})});
    }
    const nn::Scope last = sublayer(number, is_decoder_ ? 2 : 1);
    block.feed_forward_norm = norm(last);
    block.feed_forward = feed_forward(last);
    return block;
  }

  [[nodiscard]] nn::Scope sublayer(std::int64_t block, int number) const {
    return scope_.layer(fmt::format("block.{}", block)).within(fmt::format("layer.{}", number));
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

  // Completes a layer that has its inputs' projections.
  [[nodiscard]] nn::AttentionLayer attention(const nn::Scope& scope,
                                             nn::AttentionLayer layer) const {
    layer.spec.heads = layer.spec.kv_heads = config_.heads;
    layer.spec.head_size = config_.head_size;
    layer.spec.scales = false;
    layer.output = scope.with_deviation(inverse_root(config_.attention_width()))
                       .projection({"o"}, config_.attention_width(), config_.width);
    layer.weight_dropout = scope.dropout("weights", config_.dropout);
    layer.output_dropout = scope.dropout("output", config_.dropout);
    return layer;
  }

  [[nodiscard]] nn::FeedForward feed_forward(const nn::Scope& layer) const {
    using Names = std::vector<std::string>;
    const nn::Scope scope = layer.within("DenseReluDense");
    return {.expand = scope.with_deviation(inverse_root(config_.width))
                          .projection(config_.gated ? Names{"wi_0", "wi_1"} : Names{"wi"},
                                      config_.width, config_.feed_forward),
            .contract = scope.with_deviation(inverse_root(config_.feed_forward))
                            .projection({"wo"}, config_.feed_forward, config_.width),
            .inner_dropout = scope.dropout("inner", config_.dropout),
            .output_dropout = scope.dropout("output", config_.dropout),
            .activation =
                config_.gated ? kernels::Activation::kGatedTanhGelu : kernels::Activation::kRelu};
  }

  nn::Scope scope_;
  const Config& config_;
  bool is_decoder_;
  ops::RelativeBias bias_;
};

std::string stored_name_of_words(const nn::WeightFiles& files) {
  return files.first_of({kWords, "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"});
}

// `transformers` 5 saves a model that has an output layer of its own with a config that says it is
// tied.
Json inspect_weights(const Blueprint& blueprint) {
  const Config config = parse_config(blueprint.stored, blueprint.config_file());
  const nn::WeightFiles files(blueprint.folder);
  if (!config.tied || !files.contains(kOutput)) return Json::object();
  return {{"tie_word_embeddings", files.are_equal(kOutput, stored_name_of_words(files))},
          {"scale_decoder_outputs", config.scales_output}};
}

Config settle(const Blueprint& blueprint, Choices& choices, bool is_multilingual) {
  const bool is_stored = blueprint.is_pretrained();
  Config config = is_stored ? parse_config(blueprint.stored, blueprint.config_file())
                            : defaults(is_multilingual);
  settle_sizes(blueprint, choices, config);
  config.dropout = choices.dropout.value_or(config.dropout);
  if (!is_stored) {
    const text::Tokenizer& tokenizer = *blueprint.tokenizer;
    config.pad_id = config.start_id =
        tokenizer.find("<pad>").value_or(tokenizer.find("[PAD]").value_or(0));
    config.end_id = end_marker(tokenizer).value_or(0);
    config.head_size = config.width / config.heads;
    config.decoder_layers = config.layers;
  }
  settle_decoder_layers(is_stored, choices, config.decoder_layers);
  return config;
}

class T5 final : public Seq2Seq {
 public:
  // Freezing the encoder freezes the word embeddings too, which the decoder shares.
  T5(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices, bool is_multilingual)
      : config_(settle(blueprint, choices, is_multilingual)) {
    if (ops::product_precision() == ops::Precision::kFloat16)
      log::warn(
          "T5's activations can overflow fp16, which gives NaN; set precision to bf16 or fp32");
    const nn::Scope reading(parameters, "", {.frozen = choices.freeze_encoder});
    const nn::Scope writing(parameters, "", {});
    words_ = reading.with_deviation(1).matrix(kWords, config_.vocabulary, config_.width);
    encoder_ =
        Stack(reading.within("encoder"), config_, /*is_decoder=*/false).declare(config_.layers);
    decoder_ = Stack(writing.within("decoder"), config_, /*is_decoder=*/true)
                   .declare(config_.decoder_layers);
    output_.weight = config_.tied ? words_
                                  : writing.with_deviation(inverse_root(config_.width))
                                        .matrix(kOutput, config_.vocabulary, config_.width);
  }

  [[nodiscard]] Conventions conventions() const override {
    return {config_.start_id, config_.end_id, config_.vocabulary};
  }
  [[nodiscard]] const nn::LayerStack& encoder() const override { return encoder_; }
  [[nodiscard]] const nn::LayerStack& decoder() const override { return decoder_; }
  [[nodiscard]] const nn::Linear& output() const override { return output_; }
  [[nodiscard]] Json config() const override { return to_json(config_); }

  [[nodiscard]] at::Tensor encode(const nn::Input& sources) const override {
    return encoder_(ops::embedding(words_, sources.ids), sources);
  }

  [[nodiscard]] at::Tensor decode(const nn::Input& targets,
                                  const nn::Memory& memory) const override {
    const at::Tensor states = decoder_(ops::embedding(words_, targets.ids), targets, memory);
    return config_.scales_output ? states.mul(inverse_root(config_.width)) : states;
  }

  void read(const nn::WeightFiles& files, const nn::NamedTensor& tensor) const override {
    files.read(tensor.name == kWords ? stored_name_of_words(files) : tensor.name, tensor.values);
  }

 private:
  Config config_;
  at::Tensor words_;
  nn::LayerStack encoder_;
  nn::LayerStack decoder_;
  nn::Linear output_;
};

}  // namespace

Family family() {
  return {.model_types = {"t5"},
          .kind = Kind::kSeq2Seq,
          .make = make<T5, false>,
          .inspect_weights = inspect_weights,
          .usual_vocabulary = Config().vocabulary,
          .summary_prefix = "summarize: "};
}

Family multilingual_family() {
  return {.model_types = {"mt5"},
          .kind = Kind::kSeq2Seq,
          .make = make<T5, true>,
          .inspect_weights = inspect_weights,
          .usual_vocabulary = defaults(/*is_multilingual=*/true).vocabulary};
}

}  // namespace nlptrain::models::t5
