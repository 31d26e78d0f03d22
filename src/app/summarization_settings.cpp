// The config keys and defaults of summarisation.

#include "nlptrain/app/task_settings.h"
#include "nlptrain/core/error.h"
#include "nlptrain/tasks/summarization/sample.h"
#include "nlptrain/tasks/summarization/task.h"
#include "sample_configs.h"

namespace nlptrain::app {
namespace {

using enum OnResume;

constexpr std::int64_t kMaxBeam = 1000;

Options decoder_options(tasks::summarization::ModelConfig& m) {
  return {
      {"model.decoder.layers", whole(m.decoder_layers, 1), kFixed, "decoder layers"},
      {"model.decoder.heads", whole(m.decoder_heads, 1), kFixed, "decoder attention heads"},
      {"model.decoder.ff", whole(m.decoder_feed_forward, 1), kFixed, "decoder feed-forward size"},
      {"model.decoder.dropout", number(m.decoder_dropout, kFraction), kFixed,
       "decoder dropout rate"},
  };
}

Options aligned_split_options(const std::string& key, data::SplitSource& split) {
  const Binding source = words(split.source);
  const Binding whole_split{.set =
                                [&split, source](const Json& value) {
                                  split.target.clear();
                                  source.set(value);
                                },
                            .get =
                                [&split, source] {
                                  return split.target.empty() ? source.get()
                                                              : Json{{"source", split.source},
                                                                     {"target", split.target}};
                                }};
  return {
      {key, whole_split, kFree, "a file, folder or glob, or its address"},
      {key + ".source", {.set = source.set}, kFree, "or articles, one a line"},
      {key + ".target", {.set = words(split.target).set}, kFree, "and their summaries, one a line"},
  };
}

Options data_options(tasks::summarization::DataConfig& d) {
  return {
      {"data.article_column", words(d.columns.article), kFixed, "in JSON and tables"},
      {"data.summary_column", words(d.columns.summary), kFixed, "in JSON and tables"},
      {"data.max_length", whole(d.max_length, 3, kMaxTokens), kFixed, "tokens of an input"},
      {"data.max_target_length", whole(d.max_target_length, 3, kMaxTokens), kFixed,
       "tokens of a summary"},
      {"data.limit", whole(d.limit, 0), kFixed, "examples to take from each split; 0 for all"},
      {"data.skip_bad_rows", truth(d.skip_bad_rows), kFixed, "leave out and count bad rows"},
  };
}

Options search_options(decode::SearchConfig& g) {
  return {
      {"generate.beam_size", whole(g.beam_size, 1, kMaxBeam), kFree, "1 for greedy search"},
      {"generate.min_length", whole(g.min_length, 0, kMaxTokens), kFree, "in tokens"},
      {"generate.max_length", whole(g.max_length, 1, kMaxTokens), kFree, "in tokens"},
      {"generate.length_penalty", number(g.length_penalty, {.lowest = -10, .below = 10}), kFree,
       "higher favours longer outputs"},
      {"generate.no_repeat_ngram", whole(g.no_repeat_ngram, 0), kFree,
       "no run of this many words twice; 0 for any"},
  };
}

class SummarizationSettings final : public TaskSettings {
 public:
  explicit SummarizationSettings(CommonSettings& common) : common_(common) {
    common.schedule = optim::ScheduleShape::kNoam;
    common.run.train.adamw.epsilon = 1e-9;
    common.run.eval.metric = "rouge2";
  }

  Options options() override {
    const Options training{
        {"train.decoder_lr", number(decoder_rate_.rate), kFixed, "the decoder's learning rate"},
        {"train.decoder_warmup_steps", whole(decoder_rate_.warmup_steps, 0), kFixed,
         "the decoder's warm-up"},
        {"train.label_smoothing", number(config_.label_smoothing, kFraction), kFixed,
         "of the training loss"},
        {"eval.metric",
         one_of(common_.run.eval.metric, {"loss", "rouge1", "rouge2", "rougeL", "rougeLsum"}),
         kFixed, "picks the best model"},
    };
    const Options bench{{"bench.min_target_length", whole(common_.synthetic.min_target_length, 3),
                         kFree, "likewise, to data.max_target_length"}};
    return concatenate(
        {model_options(config_.model), freezing_options(config_.model),
         decoder_options(config_.model), aligned_split_options("data.train", config_.data.train),
         aligned_split_options("data.valid", config_.data.valid),
         aligned_split_options("data.test", config_.data.test), data_options(config_.data),
         training, search_options(config_.search), bench_length_options(common_.synthetic), bench});
  }

  void settle(Precedence& precedence) override {
    settle_rates();
    settle_output_lengths(config_.search.min_length, config_.search.max_length, precedence);
    const tasks::summarization::DataConfig& data = config_.data;
    for (const auto& [name, split] :
         {std::pair("train", data.train), {"valid", data.valid}, {"test", data.test}}) {
      if (!split.given() && !split.target.empty())
        throw InputError("data.{0}.source: missing, though data.{0}.target is given", name);
    }
  }

  [[nodiscard]] const tasks::ModelSource& model() const override { return config_.model; }

  void require_data(tasks::Purpose purpose) const override {
    const tasks::summarization::DataConfig& data = config_.data;
    require_splits(purpose, data.train.given(), data.valid.given() || data.test.given());
  }

  [[nodiscard]] bool goes_with_model(const std::string& key) const override {
    return key == "data.max_length" || key == "data.max_target_length" ||
           key.starts_with("generate.");
  }

  std::unique_ptr<train::Task> load(const tasks::Context& context) override {
    return tasks::summarization::make_task(context, config_);
  }

 private:
  // What the decoder is not given it takes from the encoder, if that was given. The other defaults
  // are the paper's under Noam, and BERT's usual fine-tuning rate otherwise.
  void settle_rates() {
    const bool noam = common_.schedule == optim::ScheduleShape::kNoam;
    const RateSettings given = common_.rate;
    const auto settle = [&](const char* name, RateSettings& group, double noam_rate,
                            std::int64_t noam_warmup) {
      const optim::Schedule schedule{
          common_.schedule, group.rate.value_or(given.rate.value_or(noam ? noam_rate : 5e-5)),
          group.warmup_steps.value_or(given.warmup_steps.value_or(noam ? noam_warmup : 0))};
      group = {schedule.rate, schedule.warmup_steps};
      return train::GroupSchedule{name, schedule};
    };
    common_.run.train.groups = {settle("lr", common_.rate, 0.002, 20000),
                                settle("decoder_lr", decoder_rate_, 0.2, 10000)};
  }

  CommonSettings& common_;
  RateSettings decoder_rate_;
  tasks::summarization::Config config_;
};

}  // namespace

TaskKind summarization_kind() {
  return {"summarization", make_settings<SummarizationSettings>, tasks::summarization::sample_files,
          kSummarizationSample};
}

}  // namespace nlptrain::app
