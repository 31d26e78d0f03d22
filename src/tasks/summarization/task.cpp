#include "nlptrain/tasks/summarization/task.h"

#include <map>

#include "examples.h"
#include "nlptrain/core/log.h"
#include "nlptrain/decode/beam_search.h"
#include "nlptrain/metrics/rouge.h"
#include "nlptrain/models/flops.h"
#include "summariser.h"

namespace nlptrain::tasks::summarization {
namespace {

// Training can look healthy while the decoder has learnt to ignore the article.
void warn_if_collapsed(const std::vector<Json>& predictions) {
  constexpr std::size_t kFewestToJudge = 4;
  std::map<std::string, std::size_t> counts;
  std::size_t most = 0;
  for (const Json& prediction : predictions)
    most = std::max(most, ++counts[prediction.get<std::string>()]);
  if (predictions.size() < kFewestToJudge || 2 * most <= predictions.size()) return;
  log::warn(
      "the outputs have collapsed: {} of {} summaries are the same text. That is usual early on; "
      "later it points to too high a learning rate",
      most, predictions.size());
}

class Articles final : public train::Split {
 public:
  Articles(data::PreparedSplit prepared, const Summariser& summariser, const Config& config)
      : prepared_(std::move(prepared)), summariser_(summariser), config_(config) {}

  [[nodiscard]] std::int64_t size() const override { return cache_.size(); }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override {
    return cache_.token_count(kSourceTokens, example) + labels(example);
  }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return std::max<std::int64_t>(cache_.token_count(kTargetTokens, example) - 1, 0);
  }
  [[nodiscard]] std::int64_t flops(std::int64_t example) const override {
    const models::BertSumAbsConfig& shape = summariser_.shape;
    return models::bertsumabs_flops(shape.encoder, shape.freeze_encoder, shape.decoder,
                                    cache_.token_count(kSourceTokens, example), labels(example));
  }

  [[nodiscard]] Json description() const override {
    Json description = {{"examples", size()}, {"fingerprint", prepared_.fingerprint}};
    description.update(cache_.counts());
    return description;
  }

  [[nodiscard]] at::Tensor loss(const data::Indices& examples,
                                const train::LossRequest& request) const override {
    data::Indices with_summary = examples;
    std::erase_if(with_summary, [&](std::int64_t example) { return labels(example) == 0; });
    const nn::Linear& output = summariser_.model.output();
    // Smoothing is a means of training; validation reports the plain likelihood.
    ops::VocabularyLoss loss{.weight = output.weight,
                             .bias = output.bias,
                             .smoothing = request.key ? config_.label_smoothing : 0,
                             .scale = request.scale,
                             .loss_scale = request.loss_scale};
    const auto targets = std::make_shared<data::Packed>();
    for (const std::int64_t example : with_summary) {
      const text::TokenIds ids = cache_.tokens(kTargetTokens, example);
      targets->append(std::span(ids).first(ids.size() - 1), request.key_of(example));
      loss.labels.insert(loss.labels.end(), ids.begin() + 1, ids.end());
    }
    return ops::vocabulary_loss(
        summariser_.model.decode(sources_of(with_summary, request), targets), loss);
  }

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override {
    // With nothing to summarise, the model would make something up.
    const auto is_empty = [&](std::int64_t example) {
      return cache_.token_count(kSourceTokens, example) == 2;
    };
    data::Indices with_text = examples;
    std::erase_if(with_text, is_empty);
    nn::BeamCache cache =
        summariser_.model.start_search(sources_of(with_text, {}), config_.search.beam_size);
    const auto step = [&](const std::vector<std::int64_t>& parents,
                          const std::vector<std::int64_t>& last_tokens) {
      cache.advance(parents);
      return summariser_.model.next_logits(cache, last_tokens);
    };
    const auto outputs =
        decode::beam_search(step, std::ssize(with_text), config_.search, summariser_.codec.rules());

    std::vector<Json> summaries;
    summaries.reserve(examples.size());
    auto output = outputs.begin();
    for (const std::int64_t example : examples)
      summaries.emplace_back(is_empty(example) ? "" : summariser_.codec.decode(*output++));
    return summaries;
  }

  [[nodiscard]] Json reference(std::int64_t example) const override {
    return labels(example) > 0 ? Json(cache_.text(kReferenceText, example)) : Json();
  }

  [[nodiscard]] Json score(const data::Indices& examples,
                           const std::vector<Json>& predictions) const override {
    warn_if_collapsed(predictions);
    metrics::MeanRouge model;
    metrics::MeanRouge lead;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      if (labels(examples[i]) == 0) continue;
      const std::string wanted = cache_.text(kReferenceText, examples[i]);
      model.add(predictions[i].get<std::string>(), wanted);
      lead.add(cache_.text(kLeadText, examples[i]), wanted);
    }
    if (model.count() == 0) return Json::object();
    Json scores = model.scores();
    scores["lead3"] = lead.scores();
    return scores;
  }

 private:
  [[nodiscard]] models::Sources sources_of(const data::Indices& examples,
                                           const train::LossRequest& request) const {
    const auto packed = std::make_shared<data::Packed>();
    models::Sources sources{.tokens = packed};
    for (const std::int64_t example : examples) {
      const text::TokenIds ids = cache_.tokens(kSourceTokens, example);
      packed->append(ids, request.key_of(example));
      summariser_.codec.append_segments(ids, sources.segments);
    }
    return sources;
  }

  data::PreparedSplit prepared_;
  const data::TokenCache& cache_ = prepared_.examples;
  const Summariser& summariser_;
  const Config& config_;
};

class Summarization final : public train::Task {
 public:
  Summarization(const Context& context, Config& config)
      : summariser_(load_summariser(context, config)), config_(config) {
    const DataConfig& data = config_.data;
    if (context.synthetic != nullptr) {
      splits_.try_emplace("train", make_up_examples(context, data, summariser_->codec),
                          *summariser_, config_);
      return;
    }
    // The small splits come first, so that a mistake in one shows before the long wait.
    for (const auto& [name, source] :
         {std::pair("valid", data.valid), {"test", data.test}, {"train", data.train}}) {
      if (!source.given() || (context.purpose != Purpose::kTrain && name == std::string("train")))
        continue;
      splits_.try_emplace(name, prepare_examples(context, name, source, data, summariser_->codec),
                          *summariser_, config_);
    }
  }

  [[nodiscard]] nn::Parameters& parameters() override { return summariser_->parameters; }

  [[nodiscard]] const train::Split* split(const std::string& name) const override {
    const auto found = splits_.find(name);
    return found == splits_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] std::string model_fingerprint() const override { return summariser_->fingerprint; }

  // A decoder block keeps 4 widths more than an encoder block, and a key and a value per source
  // token.
  [[nodiscard]] std::int64_t activation_bytes_per_token() const override {
    const models::BertConfig& encoder = summariser_->shape.encoder;
    const models::DecoderConfig& decoder = summariser_->shape.decoder;
    const std::int64_t per_source =
        encoder.activations_per_token() + decoder.layers * 2 * encoder.width;
    const std::int64_t per_target =
        decoder.layers * (12 * encoder.width + 2 * decoder.feed_forward);
    return std::max(per_source, per_target) * static_cast<std::int64_t>(sizeof(float));
  }

  void describe_model(const fs::path& folder) const override { summariser_->describe(folder); }

 private:
  std::unique_ptr<Summariser> summariser_;
  Config config_;
  std::map<std::string, Articles> splits_;
};

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, Config& config) {
  return std::make_unique<Summarization>(context, config);
}

}  // namespace nlptrain::tasks::summarization
