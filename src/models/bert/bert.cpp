#include "../families.h"
#include "config.h"
#include "nlptrain/core/error.h"
#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models::bert {
namespace {

// What `transformers` calls each variant's parts.
struct Names {
  const char* prefix;
  const char* classifier_hidden;
  const char* classifier_output;
  const char* transform;
  const char* transform_norm;
  const char* output_bias;
};

Names names_of(Variant variant) {
  if (variant == Variant::kDistilBert)
    return {"distilbert.",     "pre_classifier",   "classifier",
            "vocab_transform", "vocab_layer_norm", "vocab_projector.bias"};
  if (variant == Variant::kRoberta)
    return {"roberta.",      "classifier.dense",   "classifier.out_proj",
            "lm_head.dense", "lm_head.layer_norm", "lm_head.bias"};
  return {"bert.",
          "bert.pooler.dense",
          "classifier",
          "cls.predictions.transform.dense",
          "cls.predictions.transform.LayerNorm",
          "cls.predictions.bias"};
}

std::string class_prefix(const Config& config) {
  if (config.model_type == "xlm-roberta") return "XLMRoberta";
  if (config.variant == Variant::kDistilBert) return "DistilBert";
  return config.variant == Variant::kRoberta ? "Roberta" : "Bert";
}

nn::Block declare_block(const nn::Scope& model, std::int64_t number, const Config& config) {
  const bool distilled = config.variant == Variant::kDistilBert;
  const auto name = [&](const char* usual, const char* in_distilbert) {
    return std::string(distilled ? in_distilbert : usual);
  };
  const std::int64_t width = config.width;
  const nn::Scope layer =
      model.layer(name("encoder.layer.", "transformer.layer.") + std::to_string(number));
  const nn::Scope attention = layer.within("attention");

  nn::Block block{.is_pre_norm = false};
  nn::AttentionLayer& self = block.attention;
  self.spec.heads = self.spec.kv_heads = config.heads;
  self.spec.head_size = width / config.heads;
  self.queries_keys_values = attention.linear(
      {name("self.query", "q_lin"), name("self.key", "k_lin"), name("self.value", "v_lin")}, width,
      width);
  self.output = attention.linear({name("output.dense", "out_lin")}, width, width);
  self.weight_dropout = attention.dropout("weights", config.attention_dropout);
  self.output_dropout = attention.dropout("output", distilled ? 0 : config.hidden_dropout);
  block.attention_norm =
      layer.norm(name("attention.output.LayerNorm", "sa_layer_norm"), width, config.norm_epsilon);
  block.feed_forward = {
      .expand = layer.linear({name("intermediate.dense", "ffn.lin1")}, width, config.feed_forward),
      .contract = layer.linear({name("output.dense", "ffn.lin2")}, config.feed_forward, width),
      .output_dropout = layer.dropout("output", config.hidden_dropout)};
  block.feed_forward_norm =
      layer.norm(name("output.LayerNorm", "output_layer_norm"), width, config.norm_epsilon);
  return block;
}

Config settle(const Blueprint& blueprint, Choices& choices) {
  Config config;
  if (blueprint.is_pretrained()) {
    config = parse_config(blueprint.stored, blueprint.config_file());
  } else {
    config.positions = blueprint.positions.value_or(config.positions);
    config.pad_id = padding_token(*blueprint.tokenizer).value_or(0);
  }
  settle_sizes(blueprint, choices, config);
  if (choices.dropout) config.hidden_dropout = config.attention_dropout = *choices.dropout;
  if (choices.dropout && config.head_dropout) config.head_dropout = choices.dropout;
  if (choices.dropout && config.variant == Variant::kDistilBert)
    config.span_dropout = *choices.dropout;
  return config;
}

class Bert final : public Encoder {
 public:
  Bert(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices)
      : blueprint_(blueprint),
        config_(settle(blueprint, choices)),
        stored_positions_(config_.positions) {
    if (blueprint.least_length > 0)
      config_.positions =
          std::max(config_.positions, blueprint.least_length + config_.first_position());
    const std::int64_t width = config_.width;
    const nn::Scope model(parameters, names_of(config_.variant).prefix,
                          {.frozen = choices.freeze_encoder});
    const nn::Scope embeddings = model.within("embeddings");
    words_ = embeddings.matrix("word_embeddings.weight", config_.vocabulary, width);
    positions_ = embeddings.matrix("position_embeddings.weight", config_.positions, width);
    if (config_.segments > 0)
      segments_ = embeddings.matrix("token_type_embeddings.weight", config_.segments, width);
    embedding_norm_ = embeddings.norm("LayerNorm", width, config_.norm_epsilon);
    stack_.input_dropout = embeddings.dropout("output", config_.hidden_dropout);
    for (std::int64_t layer = 0; layer < config_.layers; ++layer)
      stack_.blocks.push_back(declare_block(model, layer, config_));

    // So that for a classifier the last layer computes only the [CLS] position.
    nn::AttentionLayer& last = stack_.blocks.back().attention;
    last.queries = model.part_of(last.queries_keys_values, 0, width);
    last.keys_values = model.part_of(last.queries_keys_values, width, 2 * width);
  }

  [[nodiscard]] Sizes sizes() const override {
    return {config_.vocabulary, config_.width, config_.positions - config_.first_position()};
  }
  [[nodiscard]] const nn::LayerStack& stack() const override { return stack_; }
  [[nodiscard]] at::Tensor word_embeddings() const override { return words_; }

  [[nodiscard]] nn::Input collate(const Tokens& tokens) const override {
    nn::Input input = nn::Input::of(tokens.sequences);
    if (config_.variant == Variant::kRoberta)
      input.positions = ops::index_tensor(roberta_positions(*tokens.sequences));
    if (config_.segments > 1 && !tokens.segments.empty()) {
      input.segments = ops::index_tensor(tokens.segments);
    } else if (config_.segments > 0) {
      input.segments = input.ids.new_zeros(input.ids.sizes());
    }
    return input;
  }

  [[nodiscard]] at::Tensor embed(const nn::Input& input) const override {
    const at::Tensor words = ops::embedding(words_, input.ids);
    const ops::Branch sum{
        .input = segments_.defined() ? words.add(ops::embedding(segments_, input.segments)) : words,
        .residual = ops::embedding(positions_, input.positions)};
    return ops::add_norm(sum, embedding_norm_).normed;
  }

  // Added positions start as copies of the last stored one.
  void read(const nn::WeightFiles& files, const nn::NamedTensor& tensor) const override {
    if (!tensor.name.ends_with("position_embeddings.weight")) {
      files.read(tensor.name, tensor.values);
      return;
    }
    files.read(tensor.name, tensor.values.slice(0, 0, stored_positions_));
    tensor.values.slice(0, stored_positions_).copy_(tensor.values[stored_positions_ - 1].clone());
  }

  [[nodiscard]] ClassifierSpec classifier() const override {
    const Names names = names_of(config_.variant);
    const double rate = config_.head_dropout.value_or(config_.hidden_dropout);
    return {.architecture = class_prefix(config_) + "ForSequenceClassification",
            .hidden = names.classifier_hidden,
            .output = names.classifier_output,
            .is_relu = config_.variant == Variant::kDistilBert,
            .input_dropout = config_.variant == Variant::kRoberta ? rate : 0,
            .hidden_dropout = rate};
  }

  [[nodiscard]] ClassifierSpec tagger() const override {
    const bool has_own_rate = config_.variant != Variant::kDistilBert && config_.head_dropout;
    return {.architecture = class_prefix(config_) + "ForTokenClassification",
            .output = "classifier",
            .input_dropout = has_own_rate ? *config_.head_dropout : config_.hidden_dropout};
  }

  [[nodiscard]] ClassifierSpec span_finder() const override {
    return {.architecture = class_prefix(config_) + "ForQuestionAnswering",
            .output = "qa_outputs",
            .input_dropout = config_.span_dropout};
  }

  [[nodiscard]] LanguageHeadSpec language_head() const override {
    if (blueprint_.stored.value("tie_word_embeddings", Json()) == false)
      throw InputError("{}: tie_word_embeddings must be true", blueprint_.config_file());
    const Names names = names_of(config_.variant);
    return {.architecture = class_prefix(config_) + "ForMaskedLM",
            .transform = {names.transform, names.transform_norm, config_.norm_epsilon},
            .bias = names.output_bias};
  }

  [[nodiscard]] Json config() const override { return to_json(config_); }

  [[nodiscard]] Json tokenizer_config() const override {
    Json settings = Encoder::tokenizer_config();
    // BERT's tokenizer class would hand the model token types, which DistilBERT does not take.
    if (config_.variant == Variant::kDistilBert && blueprint_.tokenizer->framing().has_segments)
      settings["tokenizer_class"] = "DistilBertTokenizer";
    return settings;
  }

 private:
  // A padding token that is spelt out in the text has its own position, and is not counted.
  [[nodiscard]] std::vector<std::int64_t> roberta_positions(const data::Packed& batch) const {
    std::vector<std::int64_t> positions = batch.positions;
    std::int64_t next = 0;
    for (std::size_t row = 0; row < positions.size(); ++row) {
      if (positions[row] == 0) next = config_.first_position();
      positions[row] = batch.ids[row] == config_.pad_id ? config_.pad_id : next++;
    }
    return positions;
  }

  Blueprint blueprint_;
  Config config_;
  std::int64_t stored_positions_;
  at::Tensor words_;
  at::Tensor positions_;
  at::Tensor segments_;
  ops::Norm embedding_norm_;
  nn::LayerStack stack_;
};

}  // namespace

Family family() {
  return {{"bert", "distilbert", "roberta", "xlm-roberta"}, Kind::kEncoder, make<Bert>};
}

}  // namespace nlptrain::models::bert
