#include <cmath>

#include "../config_fields.h"
#include "../families.h"
#include "../positions.h"
#include "config.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models::modernbert {
namespace {

constexpr const char* kWords = "model.embeddings.tok_embeddings.weight";
constexpr const char* kOutput = "decoder.weight";

// The embeddings' norm serves the first layer.
nn::Block declare_block(const nn::Scope& model, std::int64_t number, const Config& config) {
  const std::int64_t width = config.width;
  const bool is_local = config.is_local[number];
  const nn::Scope layer = model.layer("layers." + std::to_string(number));
  // What adds to the residual stream starts smaller, as in GPT-2.
  const float deviation =
      nn::Scope::kUsualDeviation / std::sqrt(2 * static_cast<float>(config.layers));

  nn::Block block{.rotation = is_local ? 1U : 0U};
  if (number > 0)
    block.attention_norm =
        layer.norm("attn_norm", width, config.norm_epsilon, config.has_norm_bias);
  const nn::Scope attention = layer.within("attn");
  nn::AttentionLayer& self = block.attention;
  self.spec.heads = self.spec.kv_heads = config.heads;
  self.spec.head_size = width / config.heads;
  self.spec.window = is_local ? config.local_span / 2 + 1 : 0;
  self.queries_keys_values =
      attention.joint({{"Wqkv", 3 * width}}, width, config.has_attention_bias);
  self.output =
      attention.with_deviation(deviation).joint({{"Wo", width}}, width, config.has_attention_bias);
  self.weight_dropout = attention.dropout("weights", config.attention_dropout);
  self.output_dropout = attention.dropout("output", config.attention_dropout);
  block.feed_forward_norm =
      layer.norm("mlp_norm", width, config.norm_epsilon, config.has_norm_bias);
  const nn::Scope mlp = layer.within("mlp");
  block.feed_forward = {
      .expand = mlp.joint({{"Wi", 2 * config.feed_forward}}, width, config.has_mlp_bias),
      .contract = mlp.with_deviation(deviation).joint({{"Wo", width}}, config.feed_forward,
                                                      config.has_mlp_bias),
      .inner_dropout = mlp.dropout("inner", config.mlp_dropout),
      .activation = config.activation};
  return block;
}

Json new_config(const Blueprint& blueprint, Choices& choices) {
  const Config usual;
  const std::int64_t width = *(choices.width = choices.width.value_or(usual.width));
  const std::int64_t heads = *(choices.heads = choices.heads.value_or(usual.heads));
  const std::int64_t layers = *(choices.layers = choices.layers.value_or(usual.layers));
  const std::int64_t inner = *(choices.feed_forward = choices.feed_forward.value_or(3 * width / 2));
  require_rotary_heads(heads, width);
  const text::Tokenizer& tokenizer = *blueprint.tokenizer;
  const auto marker = [](const text::TokenIds& ids) {
    return ids.empty() ? Json() : Json(ids.back());
  };
  const Json first = marker(tokenizer.framing().before);
  const Json last = marker(tokenizer.framing().after);
  return {{"model_type", "modernbert"},   {"vocab_size", tokenizer.size()},
          {"num_hidden_layers", layers},  {"hidden_size", width},
          {"num_attention_heads", heads}, {"intermediate_size", inner},
          {"classifier_pooling", "mean"}, {"pad_token_id", padding_token(tokenizer).value_or(0)},
          {"bos_token_id", first},        {"cls_token_id", first},
          {"eos_token_id", last},         {"sep_token_id", last}};
}

// The config as it is exported. Rotary positions have no table, so a longer input needs no weights.
Json settle(const Blueprint& blueprint, Choices& choices) {
  Json json =
      without_head(blueprint.is_pretrained() ? blueprint.stored : new_config(blueprint, choices));
  Config config = parse_config(json, blueprint.config_file());
  settle_sizes(blueprint, choices, config);
  json["max_position_embeddings"] =
      std::max({config.positions, blueprint.least_length, blueprint.positions.value_or(0)});
  if (const std::vector<std::int64_t>& kept = choices.kept_layers; !kept.empty()) {
    if (kept.front() != 0)
      throw InputError("model.keep_layers: a modernbert must keep layer 0, which has no norm");
    std::vector<bool> is_local;
    is_local.reserve(kept.size());
    for (const std::int64_t layer : kept) is_local.push_back(config.is_local[layer]);
    json.update({{"num_hidden_layers", config.layers}, {"layer_types", layer_types(is_local)}});
  }
  for (const char* key :
       {"embedding_dropout", "attention_dropout", "mlp_dropout", "classifier_dropout"}) {
    if (choices.dropout) json[key] = *choices.dropout;
  }
  return json;
}

// As `transformers` does, an output layer that differs from the embeddings is not tied to them.
Json inspect_weights(const Blueprint& blueprint) {
  const nn::WeightFiles files(blueprint.folder);
  if (!files.contains(kOutput) || !files.contains(kWords) || files.are_equal(kOutput, kWords))
    return Json::object();
  return {{"tie_word_embeddings", false}};
}

class ModernBert final : public Encoder {
 public:
  ModernBert(nn::Parameters& parameters, const Blueprint& blueprint, Choices& choices)
      : json_(settle(blueprint, choices)), config_(parse_config(json_, blueprint.config_file())) {
    const std::int64_t width = config_.width;
    const nn::Scope model(parameters, "model.", {.frozen = choices.freeze_encoder});
    const nn::Scope embeddings = model.within("embeddings");
    words_ = embeddings.matrix("tok_embeddings.weight", config_.vocabulary, width);
    embedding_norm_ = embeddings.norm("norm", width, config_.norm_epsilon, config_.has_norm_bias);
    stack_.input_dropout = embeddings.dropout("output", config_.embedding_dropout);
    for (const double theta : {config_.global_theta, config_.local_theta})
      stack_.rotary_frequencies.push_back(
          ops::upload(plain_rotary_frequencies(theta, width / config_.heads), parameters.device()));
    for (std::int64_t layer = 0; layer < config_.layers; ++layer)
      stack_.blocks.push_back(declare_block(model, layer, config_));
    stack_.final_norm =
        model.norm("final_norm", width, config_.norm_epsilon, config_.has_norm_bias);
  }

  [[nodiscard]] Sizes sizes() const override {
    constexpr std::int64_t kUsualSequence = 1024;
    return {config_.vocabulary, config_.width, config_.positions,
            std::min(config_.positions, kUsualSequence)};
  }
  [[nodiscard]] const nn::LayerStack& stack() const override { return stack_; }
  [[nodiscard]] at::Tensor word_embeddings() const override { return words_; }
  [[nodiscard]] at::Tensor embed(const nn::Input& input) const override {
    return ops::add_norm({.input = ops::embedding(words_, input.ids, config_.pad_id)},
                         embedding_norm_)
        .normed;
  }

  [[nodiscard]] nn::Input collate_to_pool(const Tokens& tokens,
                                          std::optional<std::int64_t> padding) const override {
    if (!config_.pools_by_mean) return Encoder::collate_to_pool(tokens, padding);
    nn::Input input = collate(tokens);
    input.pool_by_mean();
    return input;
  }

  [[nodiscard]] at::Tensor pool(const nn::Input& input) const override {
    at::Tensor states = (*this)(input);
    if (!config_.pools_by_mean) return states;
    const auto sums = [&](const at::Tensor& rows) {
      return rows.new_zeros({input.sequences->sequences(), rows.size(1)})
          .index_add(0, input.owners, rows);
    };
    states = states.to(at::kFloat);
    return sums(states).div(sums(states.new_ones({states.size(0), 1})));
  }

  void read(const nn::WeightFiles& files, const nn::NamedTensor& tensor) const override {
    files.read(
        config_.tied && tensor.name == kWords ? files.first_of({kWords, kOutput}) : tensor.name,
        tensor.values);
  }

  [[nodiscard]] ClassifierSpec classifier() const override {
    return head("ModernBertForSequenceClassification");
  }
  [[nodiscard]] ClassifierSpec tagger() const override {
    return head("ModernBertForTokenClassification");
  }
  [[nodiscard]] ClassifierSpec span_finder() const override {
    return head("ModernBertForQuestionAnswering");
  }
  [[nodiscard]] LanguageHeadSpec language_head() const override {
    return {.architecture = "ModernBertForMaskedLM",
            .transform = transform(),
            .weight = config_.tied ? "" : kOutput,
            .bias = config_.has_output_bias ? "decoder.bias" : ""};
  }

  [[nodiscard]] Json config() const override { return json_; }
  [[nodiscard]] Json tokenizer_config() const override {
    Json settings = Encoder::tokenizer_config();
    settings["model_input_names"] = Json::array({"input_ids", "attention_mask"});
    return settings;
  }

 private:
  [[nodiscard]] ClassifierSpec head(const char* architecture) const {
    return {.architecture = architecture,
            .transform = transform(),
            .output = "classifier",
            .hidden_dropout = config_.head_dropout,
            .output_deviation = 1 / std::sqrt(static_cast<float>(config_.width))};
  }

  // All heads begin with it, so a classifier starts from the pretrained one.
  [[nodiscard]] TransformSpec transform() const {
    return {"head.dense",          "head.norm",
            config_.norm_epsilon,  config_.head_activation,
            config_.has_head_bias, config_.has_norm_bias};
  }

  Json json_;
  Config config_;
  at::Tensor words_;
  ops::Norm embedding_norm_;
  nn::LayerStack stack_;
};

}  // namespace

Family family() {
  return {.model_types = {"modernbert"},
          .kind = Kind::kEncoder,
          .make = make<ModernBert>,
          .inspect_weights = inspect_weights,
          .usual_vocabulary = Config().vocabulary};
}

}  // namespace nlptrain::models::modernbert
