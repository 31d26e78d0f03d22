#include "continuations.h"
#include "language_model.h"
#include "nlptrain/models/flops.h"
#include "nlptrain/ops/tensors.h"
#include "vocabulary.h"

namespace nlptrain::tasks::lm {
namespace {

// A window is of the tokens to predict. The model reads those one earlier.
class CausalSplit final : public WindowSplit {
 public:
  CausalSplit(TextStream stream, std::int64_t size, const WindowPlan& plan,
              const models::Gpt2& model, const models::Gpt2Config& shape)
      : WindowSplit(std::move(stream), plan, {size - 1, plan.length, plan.stride}, /*skipped=*/1),
        model_(model),
        shape_(shape) {}

  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override {
    return window(example).end - window(example).begin;
  }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return window(example).end - window(example).first_new;
  }
  [[nodiscard]] std::int64_t flops(std::int64_t example) const override {
    return models::gpt2_flops(shape_, tokens(example), labels(example));
  }

  [[nodiscard]] at::Tensor loss(const data::Indices& examples,
                                const train::LossRequest& request) const override {
    const auto batch = std::make_shared<data::Packed>();
    models::CausalInput input{.tokens = batch};
    ops::VocabularyLoss loss{
        .weight = model_.output_weight(), .scale = request.scale, .loss_scale = request.loss_scale};
    std::vector<std::int64_t> rows;
    for (const std::int64_t example : examples) {
      const auto [begin, first_new, end] = window(example);
      const text::TokenIds ids = stream().ids(begin - 1, end);
      batch->append(std::span(ids).first(end - begin), request.key_of(example));
      std::ranges::move(stream().spellings(begin - 1, end - 1),
                        std::back_inserter(input.spellings));
      loss.labels.insert(loss.labels.end(), ids.end() - (end - first_new), ids.end());
      for (std::int64_t row = batch->tokens() - (end - first_new); row < batch->tokens(); ++row)
        rows.push_back(row);
    }
    const at::Tensor hidden = model_(input);
    const bool overlaps = std::ssize(rows) < batch->tokens();
    return ops::vocabulary_loss(
        overlaps ? hidden.index_select(0, ops::index_tensor(rows, hidden)) : hidden, loss);
  }

 private:
  const models::Gpt2& model_;
  const models::Gpt2Config& shape_;
};

models::Gpt2Config settle_gpt2(const ModelFolder& files, Config& config) {
  models::Gpt2Config shape;
  if (files.is_pretrained()) {
    shape = models::parse_gpt2_config(files.stored, files.config_file());
    files.require_vocabulary(shape.vocabulary);
  } else {
    shape.vocabulary = files.tokenizer->size();
    shape.positions = config.data.max_length.value_or(shape.positions);
    if (config.data.tokens == TokenKind::kChars) shape.alphabet = alphabet_of(*files.tokenizer);
    shape.tied = shape.alphabet.empty();
  }
  settle_shape(config.model, shape);
  shape.embedding_dropout = config.model.dropout.value_or(shape.embedding_dropout);
  return shape;
}

class CausalModel final : public LanguageModel {
 public:
  CausalModel(const ModelFolder& files, Encoding encoding, Config& config)
      : encoding_(std::move(encoding)),
        shape_(settle_gpt2(files, config)),
        model_(parameters_, shape_) {}

  [[nodiscard]] nn::Parameters& parameters() override { return parameters_; }
  void load_weights(const ModelFolder& files, const Context& /*context*/) override {
    models::Gpt2::load(parameters_, nn::WeightFiles(files.folder));
  }

  [[nodiscard]] std::int64_t longest_window() const override { return shape_.positions; }
  [[nodiscard]] std::int64_t activations_per_token() const override {
    return shape_.activations_per_token() +
           (shape_.alphabet.empty() ? 0 : models::CharacterEmbedding::activations_per_word());
  }

  [[nodiscard]] Json model_config() const override {
    Json config = models::to_json(shape_);
    const std::optional<text::TokenId> end = end_marker(*encoding_.tokenizer);
    config["bos_token_id"] = config["eos_token_id"] = end ? Json(*end) : Json();
    return config;
  }
  // Given token types, `transformers`' GPT-2 would add their word embeddings to every input.
  [[nodiscard]] Json tokenizer_config() const override {
    return {{"model_input_names", Json::array({"input_ids", "attention_mask"})}};
  }

  [[nodiscard]] std::unique_ptr<train::Split> score(TextStream stream,
                                                    const WindowPlan& plan) const override {
    const std::int64_t size = stream.size();
    return std::make_unique<CausalSplit>(std::move(stream), size, plan, model_, shape_);
  }
  [[nodiscard]] std::unique_ptr<train::Split> prompt(const Context& context, const Config& config,
                                                     std::int64_t window) const override {
    return std::make_unique<Continuations>(context, config, model_, encoding_, window);
  }

 private:
  Encoding encoding_;
  models::Gpt2Config shape_;
  nn::Parameters parameters_;
  models::Gpt2 model_;
};

}  // namespace

std::unique_ptr<LanguageModel> make_causal_model(const ModelFolder& files, const Encoding& encoding,
                                                 Config& config) {
  return std::make_unique<CausalModel>(files, encoding, config);
}

}  // namespace nlptrain::tasks::lm
