#include <algorithm>

#include "fillings.h"
#include "language_model.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/data/masking.h"
#include "nlptrain/models/flops.h"
#include "vocabulary.h"

namespace nlptrain::tasks::lm {
namespace {

std::int64_t framing_size(const text::Framing& framing) {
  return std::ssize(framing.before) + std::ssize(framing.after);
}

struct MaskedScoring {
  const models::MaskedLm& model;
  const models::BertConfig& shape;
  const data::Masking& masking;
  const text::Framing& framing;
};

class MaskedSplit final : public WindowSplit {
 public:
  MaskedSplit(TextStream stream, const WindowPlan& plan, const data::Windows& windows,
              const MaskedScoring& scoring)
      : WindowSplit(std::move(stream), plan, windows, /*skipped=*/0), scoring_(scoring) {}

  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override {
    return window(example).end - window(example).begin + framing_size(scoring_.framing);
  }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return scoring_.masking.count(framed(example));
  }
  [[nodiscard]] std::int64_t flops(std::int64_t example) const override {
    return models::masked_lm_flops(scoring_.shape, tokens(example), labels(example));
  }

  // Outside training the masks follow from the window alone, so that scores can be compared.
  [[nodiscard]] at::Tensor loss(const data::Indices& examples,
                                const train::LossRequest& request) const override {
    const auto batch = std::make_shared<data::Packed>();
    const nn::Linear& output = scoring_.model.output();
    ops::VocabularyLoss loss{.weight = output.weight,
                             .bias = output.bias,
                             .scale = request.scale,
                             .loss_scale = request.loss_scale};
    std::vector<std::int64_t> rows;
    for (const std::int64_t example : examples) {
      text::TokenIds ids = framed(example);
      const RandomKey key = request.key.value_or(RandomKey()).with(example).with("masks");
      for (const auto& [position, id] : scoring_.masking.apply(ids, key)) {
        rows.push_back(batch->tokens() + position);
        loss.labels.push_back(id);
      }
      batch->append(ids, request.key_of(example));
    }
    return ops::vocabulary_loss(scoring_.model(batch, rows), loss);
  }

 private:
  [[nodiscard]] text::TokenIds framed(std::int64_t example) const {
    const text::Framing& framing = scoring_.framing;
    text::TokenIds ids = stream().ids(window(example).begin, window(example).end);
    ids.insert(ids.begin(), framing.before.begin(), framing.before.end());
    ids.insert(ids.end(), framing.after.begin(), framing.after.end());
    return ids;
  }

  MaskedScoring scoring_;
};

text::TokenId find_mask(const ModelFolder& files) {
  if (const auto mask = find_special(*files.tokenizer, {"[MASK]", "<mask>"})) return *mask;
  throw InputError(
      "{}: the vocabulary has no mask token, [MASK] or <mask>, which the masked objective needs",
      files.is_pretrained() ? "model.pretrained" : "data.tokenizer");
}

models::BertConfig settle_bert(const ModelFolder& files, Config& config) {
  if (config.stride > 0) throw InputError("eval.stride: it is for causal models; leave it out");
  models::BertConfig shape;
  if (files.is_pretrained()) {
    shape = models::parse_bert_config(files.stored, files.config_file());
    files.require_vocabulary(shape.vocabulary);
    if (files.stored.value("tie_word_embeddings", Json()) == false)
      throw InputError("{}: tie_word_embeddings must be true", files.config_file());
  } else {
    shape.vocabulary = files.tokenizer->size();
    shape.positions = config.data.max_length.value_or(shape.positions);
    shape.pad_id = find_special(*files.tokenizer, {"[PAD]", "<pad>"}).value_or(0);
  }
  settle_shape(config.model, shape);
  return shape;
}

class MaskedModel final : public LanguageModel {
 public:
  MaskedModel(const ModelFolder& files, Config& config)
      : tokenizer_(files.tokenizer),
        mask_(find_mask(files)),
        masking_(*tokenizer_, mask_, config.data.mask_rate),
        shape_(settle_bert(files, config)),
        model_(parameters_, shape_) {}

  [[nodiscard]] nn::Parameters& parameters() override { return parameters_; }

  // A classifier or a bare encoder has no head, and can be trained one. A part of one is damage.
  void load_weights(const ModelFolder& files, const Context& context) override {
    const nn::WeightFiles weights(files.folder);
    models::Bert::load(parameters_, weights, shape_.positions);
    std::vector<nn::NamedTensor> head = parameters_.tensors();
    std::erase_if(head, models::Bert::owns);
    const bool is_stored = std::ranges::any_of(
        head, [&](const nn::NamedTensor& tensor) { return weights.contains(tensor.name); });
    if (!is_stored && context.purpose != Purpose::kTrain)
      throw InputError("model.pretrained: {} has no language-model head", files.folder.string());
    if (!is_stored)
      log::warn("model.pretrained has no language-model head, so a new one is trained");
    for (const nn::NamedTensor& tensor : head) {
      if (is_stored) {
        weights.read(tensor.name, tensor.values);
      } else {
        nn::initialise(tensor, context.weights_key());
      }
    }
  }

  [[nodiscard]] std::int64_t longest_window() const override { return shape_.longest_sequence(); }
  [[nodiscard]] std::int64_t activations_per_token() const override {
    return shape_.activations_per_token();
  }

  [[nodiscard]] Json model_config() const override {
    Json config = models::to_json(shape_);
    config["architectures"] = Json::array({models::class_prefix(shape_) + "ForMaskedLM"});
    return config;
  }
  [[nodiscard]] Json tokenizer_config() const override {
    return tokenizer_settings_for(shape_, *tokenizer_);
  }

  [[nodiscard]] std::unique_ptr<train::Split> score(TextStream stream,
                                                    const WindowPlan& plan) const override {
    const std::int64_t length = plan.length - framing_size(tokenizer_->framing());
    if (length < 1)
      throw InputError("data.max_length: {} leaves no room for text beside the special tokens",
                       plan.length);
    const data::Windows windows{stream.size(), length, length};
    return std::make_unique<MaskedSplit>(
        std::move(stream), plan, windows,
        MaskedScoring{model_, shape_, masking_, tokenizer_->framing()});
  }
  [[nodiscard]] std::unique_ptr<train::Split> prompt(const Context& context, const Config& config,
                                                     std::int64_t window) const override {
    return std::make_unique<Fillings>(context, config.data, model_, *tokenizer_, mask_, window);
  }

 private:
  std::shared_ptr<const text::Tokenizer> tokenizer_;
  text::TokenId mask_;
  data::Masking masking_;
  models::BertConfig shape_;
  nn::Parameters parameters_;
  models::MaskedLm model_;
};

}  // namespace

std::unique_ptr<LanguageModel> make_masked_model(const ModelFolder& files, Config& config) {
  return std::make_unique<MaskedModel>(files, config);
}

}  // namespace nlptrain::tasks::lm
