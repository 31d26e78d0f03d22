// The config keys and defaults of language modelling.

#include "../options.h"
#include "../sampling_settings.h"
#include "nlptrain/models/registry.h"
#include "nlptrain/weights/model_format.h"
#include "sample.h"
#include "task.h"

namespace nlptrain::tasks::lm {
namespace {

using enum config::OnResume;

config::Options lm_data_options(DataConfig& d) {
  return config::concatenate(
      {split_options(config::one_or_more(d.train), d.valid, d.test),
       {valid_fraction_option(d.valid_fraction),
        {"data.weights", config::list(d.weights, {.lowest = 1e-9, .below = 1e9}), kFixed,
         "if data.train is a list of corpora, each one's share of the tokens"},
        {"data.text", config::list(d.text_column, 1), kFixed, "the text's column"},
        {"data.end_records", config::truth(d.end_records), kFixed,
         "put a pretrained model's end token after each record"},
        {"data.tokens", config::named(d.tokens, {kTokenKindNames.begin(), kTokenKindNames.end()}),
         kFixed, "words, chars, bpe, wordpiece or sentencepiece"},
        {"data.lowercase", config::truth(d.lowercase), kFixed, "of words, chars and BPE codes"},
        {"data.min_count", config::whole(d.min_count, 1), kFixed,
         "rarer training words are unknown"},
        {"data.max_vocabulary", config::whole(d.max_vocabulary, 0), kFixed,
         "the most words to know; 0 for all"},
        {"data.max_length", config::whole(d.max_length, 1), kFixed, "tokens of an input"},
        {"data.mask_rate", config::number(d.mask_rate, {.lowest = 1e-3, .below = 1}), kFixed,
         "the share of tokens that a masked model predicts"},
        {"data.limit", config::whole(d.limit, 0), kFixed,
         "examples to take from each split; 0 for all"}}});
}

bool is_language_model(const Json& config) {
  const auto names = [&](const char* part) { return weights::names_class(config, part); };
  if (models::is_of_kind(config, models::Kind::kCausalDecoder))
    return !names("ForSequenceClassification");
  return !models::is_of_kind(config, models::Kind::kSeq2Seq) &&
         (names("MaskedLM") || names("LMHead") || names("PreTraining"));
}

class Settings final : public TaskSettings {
 public:
  explicit Settings(RunSettings& common) : common_(common) {
    common.schedule = optim::ScheduleShape::kCosine;
    common.run.train.batch_size = 8;
    common.run.train.optimizer.clip_norm = 0.25;
    common.run.eval.metric = "perplexity";
    common.run.eval.batch_size = 8;
  }

  config::Options options() override {
    return config::concatenate(
        {model_options(config_.model),
         lm_data_options(config_.data),
         {{"model.objective", config::named(config_.objective, {"auto", "causal", "masked"}),
           kFixed, "causal or masked"},
          metric_option(common_, {"loss", "perplexity", "word_perplexity"}),
          {"eval.stride", config::whole(config_.stride, 0), kFixed,
           "tokens between windows; 0 for no overlap"}},
         sampling_.options()});
  }

  void settle(Precedence& precedence) override {
    DataConfig& data = config_.data;
    if (!data.valid.empty() && !keeps_valid_files(data.valid_fraction, precedence))
      data.valid.clear();
    if (!data.weights.empty() && data.weights.size() != data.train.size())
      throw InputError("data.weights: it has {} weight(s), and data.train lists {} corpus(es)",
                       data.weights.size(), data.train.size());
    // The recipe for a new model would wreck a trained one.
    const bool is_new = config_.model.pretrained.empty();
    settle_one_rate(common_, is_new ? 4e-4 : 5e-5, is_new ? 1000 : 0);
    sampling_.settle(precedence);
  }

  [[nodiscard]] const ModelSource& model() const override { return config_.model; }

  void require_data(Purpose purpose) const override {
    const DataConfig& data = config_.data;
    require_splits(purpose, !data.train.empty(), !data.valid.empty() || !data.test.empty(),
                   data.valid_fraction);
  }

  [[nodiscard]] bool goes_with_model(const std::string& key) const override {
    return key == "data.text" || key == "data.end_records" || key == "data.max_length" ||
           key.starts_with("generate.");
  }

  void adopt_model(const Context& context) override {
    const ModelAdvice advice = read_model_advice(context, config_.model);
    if (models::is_of_kind(advice.config, models::Kind::kCausalDecoder))
      sampling_.adopt_model(advice, context.purpose == Purpose::kPredict);
  }

  [[nodiscard]] Json generation_config() const override {
    return config_.objective == Objective::kCausal ? sampling_.generation_config() : Json();
  }

  std::unique_ptr<train::Task> load(const Context& context) override {
    return make_task(context, config_);
  }

 private:
  RunSettings& common_;
  Config config_;
  SamplingSettings sampling_{config_.sampling};
};

}  // namespace

TaskKind kind() {
  return {"lm", make_settings<Settings>, sample_files, kSampleConfig, is_language_model};
}

}  // namespace nlptrain::tasks::lm
