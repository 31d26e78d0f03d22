// The config keys and defaults of chat.

#include "../model_defaults.h"
#include "../options.h"
#include "../sampling_settings.h"
#include "nlptrain/core/log.h"
#include "nlptrain/tasks/score_options.h"
#include "sample.h"
#include "task.h"

namespace nlptrain::tasks::chat {
namespace {

using enum config::OnResume;

class Settings final : public TaskSettings {
 public:
  explicit Settings(RunSettings& common) : common_(common) {
    common.run.train.batch_size = 8;
    common.run.train.optimizer.clip_norm = 1;
    common.run.eval.metric = "loss";
    common.run.eval.batch_size = 8;
  }

  config::Options options() override {
    DataConfig& data = config_.data;
    const config::Options own{
        valid_fraction_option(data.valid_fraction),
        {"data.max_length", config::whole(data.max_length, 2), kFixed, "tokens of an input"},
        {"data.limit", config::whole(data.limit, 0), kFixed,
         "examples to take from each split; 0 for all"},
        {"eval.metric",
         config::one_of(common_.run.eval.metric,
                        {"loss", "perplexity", "token_accuracy", "exact_match", "rouge1", "rouge2",
                         "rougeL", "rougeLsum"}),
         kFixed, "picks the best model"},
        {"eval.generate", config::truth(config_.scoring.generates), kFree,
         "generate every last reply, and score exact match and ROUGE"},
        rouge_tokenizer_option(config_.scoring.rouge_tokenizer)};
    return config::concatenate({model_options(config_.model),
                                split_options(data.train, data.valid, data.test), data.options(),
                                own, sampling_.options(), bench_length_options(common_.synthetic)});
  }

  void settle(Precedence& precedence) override {
    settle_one_rate(common_, config_.model.pretrained.empty() ? 4e-4 : 2e-5, 0);
    sampling_.settle(precedence);
    const train::EvalConfig& eval = common_.run.eval;
    config_.scoring.samples = eval.samples;
    if (eval.metric == "exact_match" || eval.metric.starts_with("rouge"))
      config_.scoring.generates = true;
    DataConfig& data = config_.data;
    if (!data.valid.empty() && !keeps_valid_files(data.valid_fraction, precedence))
      data.valid.clear();
  }

  [[nodiscard]] const ModelSource& model() const override { return config_.model; }

  void require_data(Purpose purpose) const override {
    const DataConfig& data = config_.data;
    require_splits(purpose, !data.train.empty(), !data.valid.empty() || !data.test.empty(),
                   data.valid_fraction);
  }

  [[nodiscard]] bool goes_with_model(const std::string& key) const override {
    return key == "data.max_length" || key == "data.train_on" || key == "data.chat_date" ||
           key.ends_with("_column") || key.starts_with("generate.") ||
           key == "eval.rouge_tokenizer";
  }

  void adopt_model(const Context& context) override {
    const ModelAdvice advice = read_model_advice(context, config_.model);
    sampling_.adopt_model(advice,
                          context.purpose == Purpose::kPredict || config_.scoring.generates);
    // An older model's settings are mixed with those of its architecture.
    if (sampling_.uses_model_defaults() && advice.generation != advice.config)
      inherited_ = advice.generation;
    try {
      refuse_unimplemented(inherited_, {{"num_beams", 1}, {"no_repeat_ngram_size", 0}},
                           advice.origin);
    } catch (const InputError& error) {
      log::warn("{}. As it is, the export keeps that setting, and nlptrain generates without it",
                error.what());
    }
  }

  [[nodiscard]] Json generation_config() const override {
    Json generation = inherited_;
    for (const char* key : {"max_length", "min_new_tokens", "temperature", "top_k", "top_p",
                            "_from_model_config", "transformers_version"})
      generation.erase(key);
    generation.update(sampling_.generation_config());
    generation["eos_token_id"] = config_.ends;
    return generation;
  }

  std::unique_ptr<train::Task> load(const Context& context) override {
    return make_task(context, config_);
  }

 private:
  RunSettings& common_;
  Config config_;
  SamplingSettings sampling_{config_.sampling};
  Json inherited_ = Json::object();  // The base's generation config.
};

}  // namespace

TaskKind kind() {
  return {"chat", make_settings<Settings>, sample_files, kSampleConfig};
}

}  // namespace nlptrain::tasks::chat
