// The config keys and defaults of summarisation.

#include "../seq2seq/settings.h"
#include "../options.h"
#include "nlptrain/core/error.h"
#include "nlptrain/models/bertsumabs.h"
#include "nlptrain/models/registry.h"
#include "nlptrain/tasks/score_options.h"
#include "sample.h"
#include "task.h"

namespace nlptrain::tasks::summarization {
namespace {

using enum config::OnResume;

config::Options decoder_options(ModelSource& m) {
  return {
      {"model.decoder.layers", config::whole(m.decoder_layers, 1), kFixed, "decoder layers"},
      {"model.decoder.heads", config::whole(m.decoder_heads, 1), kFixed, "decoder attention heads"},
      {"model.decoder.ff", config::whole(m.decoder_feed_forward, 1), kFixed,
       "decoder feed-forward size"},
      {"model.decoder.dropout", config::number(m.decoder_dropout, config::kFraction), kFixed,
       "decoder dropout rate"},
  };
}

config::Options article_data_options(Config& c) {
  return {
      {"data.article_column", config::column(c.columns.article), kFixed, "in JSON and tables"},
      {"data.summary_column", config::column(c.columns.summary), kFixed, "in JSON and tables"},
      {"data.skip_bad_rows", config::truth(c.skip_bad_rows), kFixed,
       "leave out and count bad rows"},
  };
}

class Settings final : public seq2seq::PairSettings<Config> {
 public:
  explicit Settings(RunSettings& common) : PairSettings(common) {
    common.schedule = optim::ScheduleShape::kNoam;
    common.run.train.optimizer.epsilon = 1e-9;
    common.run.eval.metric = "rouge2";
    config_.label_smoothing = 0.1;
  }

  config::Options options() override {
    const config::Options training{
        {"train.decoder_lr", config::number(decoder_rate_.rate), kFixed,
         "the decoder's learning rate"},
        {"train.decoder_warmup_steps", config::whole(decoder_rate_.warmup_steps, 0), kFixed,
         "the decoder's warm-up"},
        metric_option(common_, {"loss", "rouge1", "rouge2", "rougeL", "rougeLsum"}),
        rouge_tokenizer_option(config_.rouge_tokenizer),
    };
    return config::concatenate({model_options(config_.model), freezing_options(config_.model),
                                decoder_options(config_.model),
                                seq2seq::shared_options(config_, common_.synthetic),
                                article_data_options(config_), training});
  }

  void settle(Precedence& precedence) override {
    given_rate_ = common_.rate;
    settle_rates();
    seq2seq::settle(config_, precedence);
    precedence_ = precedence;
  }

  void adopt_model(const Context& context) override {
    const ModelAdvice advice = read_model_advice(context, config_.model);
    const ModelSource& model = config_.model;
    const Json kind =
        model.pretrained.empty() ? Json{{"model_type", model.architecture}} : advice.config;
    is_bertsumabs_ = !models::is_of_kind(kind, models::Kind::kSeq2Seq);
    if (is_bertsumabs_) {
      if (!config_.data.prefix.value_or("").empty())
        throw InputError(
            "data.prefix: it is for T5 and other encoder-decoders, and this model is a BertSumAbs");
      return;
    }
    take_seq2seq_defaults(*models::find_family(kind));
    const Json own = value_at_key(advice.config, "task_specific_params.summarization");
    if (const Json prefix = value_at_key(own, "prefix");
        prefix.is_string() && precedence_["data.prefix"] == 0)
      config_.data.prefix = prefix;
    seq2seq::adopt_model(context, advice, own.is_object() ? own : Json::object(), config_,
                         precedence_);
  }

  [[nodiscard]] Json generation_config() const override {
    return is_bertsumabs_ ? Json() : seq2seq::generation_config(config_.search, config_.end_token);
  }

  std::unique_ptr<train::Task> load(const Context& context) override {
    return make_task(context, config_);
  }

 private:
  // They take the place of BertSumAbs's, once the model is known. The search is for a model that
  // names none, and the training is that of `transformers`' Trainer.
  void take_seq2seq_defaults(const models::Family& family) {
    for (const char* key : {"model.decoder.heads", "model.decoder.ff", "model.decoder.dropout",
                            "train.decoder_lr", "train.decoder_warmup_steps"}) {
      if (precedence_[key] > 0)
        throw InputError(
            "{}: it is for BertSumAbs, and model.pretrained has a decoder of its own; leave it out",
            key);
    }
    const auto unless_given = [&](const char* key, auto& field, const auto& value) {
      if (precedence_[key] == 0) field = value;
    };
    decode::SearchConfig& search = config_.search;
    unless_given("data.prefix", config_.data.prefix, family.summary_prefix);
    unless_given("generate.beam_size", search.beam_size, 4);
    unless_given("generate.min_length", search.min_length,
                 std::min<std::int64_t>(30, search.max_length));
    unless_given("generate.length_penalty", search.length_penalty, 2);
    unless_given("train.label_smoothing", config_.label_smoothing, 0);
    unless_given("train.schedule", common_.schedule, optim::ScheduleShape::kLinear);
    unless_given("train.adam_epsilon", common_.run.train.optimizer.epsilon,
                 optim::Config().epsilon);
    unless_given("train.clip_norm", common_.run.train.optimizer.clip_norm, 1);
    decoder_rate_ = {};
    common_.rate = given_rate_;
    settle_one_rate(common_, seq2seq::kUsualRate, 0);
    scale_rates(common_);
  }

  // What the decoder is not given it takes from the encoder, if that was given. The other defaults
  // are the paper's under Noam, and BERT's usual fine-tuning rate otherwise.
  void settle_rates() {
    const bool noam = common_.schedule == optim::ScheduleShape::kNoam;
    const auto settle = [&](const char* name, RateSettings& group, double noam_rate,
                            std::int64_t noam_warmup) {
      if (!group.warmup_steps) group.warmup_ratio = given_rate_.warmup_ratio;
      return train::GroupSchedule{
          name, group.settle(common_.schedule, given_rate_.rate.value_or(noam ? noam_rate : 5e-5),
                             given_rate_.warmup_steps.value_or(noam ? noam_warmup : 0))};
    };
    common_.run.train.groups = {settle("lr", common_.rate, 0.002, 20000),
                                settle("decoder_lr", decoder_rate_, 0.2, 10000)};
  }

  RateSettings given_rate_;
  RateSettings decoder_rate_;
  bool is_bertsumabs_ = true;
};

bool is_summariser(const Json& config) {
  return models::BertSumAbs::is_stored_in(config) ||
         (models::is_writer(config) && models::find_family(config)->is_summariser);
}

}  // namespace

TaskKind kind() {
  return {"summarization", make_settings<Settings>, sample_files, kSampleConfig, is_summariser};
}

}  // namespace nlptrain::tasks::summarization
