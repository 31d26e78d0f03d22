// The config keys and defaults of translation.

#include "../seq2seq/settings.h"
#include "nlptrain/models/registry.h"
#include "nlptrain/tasks/score_options.h"
#include "sample.h"
#include "task.h"

namespace nlptrain::tasks::translation {
namespace {

using enum config::OnResume;

class Settings final : public seq2seq::PairSettings<Config> {
 public:
  explicit Settings(RunSettings& common) : PairSettings(common) {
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
        {"model.decoder.layers", config::whole(config_.model.decoder_layers, 1), kFixed,
         "decoder layers"},
        {"data.source_column", config::column(config_.columns.source), kFixed, kColumnHelp},
        {"data.target_column", config::column(config_.columns.target), kFixed, kColumnHelp},
        metric_option(common_, {"loss", "bleu"}),
        bleu_tokenizer_option(config_.bleu_tokenizer),
    };
    return config::concatenate({model_options(config_.model), freezing_options(config_.model),
                                seq2seq::shared_options(config_, common_.synthetic), own});
  }

  void settle(Precedence& precedence) override {
    settle_one_rate(common_, seq2seq::kUsualRate, 0);
    seq2seq::settle(config_, precedence);
    precedence_ = precedence;
  }

  void adopt_model(const Context& context) override {
    const ModelAdvice advice = read_model_advice(context, config_.model);
    const Json own = context.synthetic != nullptr
                         ? Json::object()
                         : settle_direction(advice.config, context, config_);
    seq2seq::adopt_model(context, advice, own, config_, precedence_);
  }

  [[nodiscard]] Json generation_config() const override {
    return seq2seq::generation_config(config_.search, config_.end_token);
  }

  std::unique_ptr<train::Task> load(const Context& context) override {
    return make_task(context, config_);
  }
};

}  // namespace

TaskKind kind() {
  return {"translation", make_settings<Settings>, sample_files, kSampleConfig, models::is_writer};
}

}  // namespace nlptrain::tasks::translation
