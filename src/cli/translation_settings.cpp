// The config keys and defaults of translation.

#include "nlptrain/tasks/translation/sample.h"
#include "nlptrain/tasks/translation/task.h"
#include "sample_configs.h"
#include "seq2seq_settings.h"

namespace nlptrain::cli {
namespace {

using enum config::OnResume;

class TranslationSettings final : public TaskSettings {
 public:
  explicit TranslationSettings(CommonSettings& common) : common_(common) {
    common.run.train.batch_size = 32;
    common.run.train.optimizer.clip_norm = 1;
    common.run.eval.metric = "bleu";
    common.run.eval.batch_size = 32;
    config_.data.max_length = config_.data.max_target_length = 256;
    config_.search = {.beam_size = 4, .max_length = 256, .length_penalty = 1, .no_repeat_ngram = 0};
  }

  config::Options options() override {
    constexpr const char* kColumnHelp = R"(in JSON and tables, or a language in "translation")";
    const config::Options own{
        {"model.decoder.layers", config::whole(config_.decoder_layers, 1), kFixed,
         "decoder layers"},
        {"data.source_column", config::column(config_.columns.source), kFixed, kColumnHelp},
        {"data.target_column", config::column(config_.columns.target), kFixed, kColumnHelp},
        {"eval.metric", config::one_of(common_.run.eval.metric, {"loss", "bleu"}), kFixed,
         "picks the best model"},
        bleu_tokenizer_option(config_.bleu_tokenizer),
    };
    return config::concatenate({model_options(config_.model), freezing_options(config_.model),
                                seq2seq_options(config_, common_.synthetic), own});
  }

  void settle(Precedence& precedence) override {
    settle_one_rate(common_, kT5Rate, 0);
    settle_seq2seq(config_, precedence);
    precedence_ = precedence;
  }

  [[nodiscard]] const tasks::ModelSource& model() const override { return config_.model; }

  void require_data(tasks::Purpose purpose) const override {
    require_seq2seq_data(config_.data, purpose);
  }

  [[nodiscard]] bool goes_with_model(const std::string& key) const override {
    return goes_with_seq2seq_model(key);
  }

  void adopt_model(const tasks::Context& context) override {
    const tasks::ModelAdvice advice = tasks::read_model_advice(context, config_.model);
    const Json own = context.synthetic != nullptr ? Json::object()
                                                  : tasks::translation::settle_direction(
                                                        advice.config, context.purpose, config_);
    adopt_t5(context, advice, own, config_, precedence_);
  }

  [[nodiscard]] Json generation_config() const override {
    return t5_generation_config(config_.search);
  }

  std::unique_ptr<train::Task> load(const tasks::Context& context) override {
    return tasks::translation::make_task(context, config_);
  }

 private:
  CommonSettings& common_;
  Precedence precedence_;
  tasks::translation::Config config_;
};

}  // namespace

TaskKind translation_kind() {
  return {"translation", make_settings<TranslationSettings>, tasks::translation::sample_files,
          kTranslationSample};
}

}  // namespace nlptrain::cli
