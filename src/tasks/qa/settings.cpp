// The config keys and defaults of question answering.

#include "../token_level/settings.h"
#include "nlptrain/weights/model_format.h"
#include "sample.h"
#include "task.h"

namespace nlptrain::tasks::qa {
namespace {

class Settings final : public token_level::WindowSettings<Config> {
 public:
  explicit Settings(RunSettings& common) : WindowSettings(common) { common.run.eval.metric = "f1"; }

  config::Options options() override {
    using enum config::OnResume;
    data::QuestionColumns& columns = config_.columns;
    return with_shared_options(
        {{"data.question_column", config::column(columns.question), kFixed, "in JSON and tables"},
         {"data.context_column", config::column(columns.context), kFixed, "in JSON and tables"},
         {"data.answers_column", config::column(columns.answers), kFixed, "in JSON and tables"},
         {"eval.max_answer_length", config::whole(config_.max_answer_length, 1), kFree,
          "in tokens"},
         {"eval.threshold", config::number(config_.threshold, {.lowest = -1e9, .below = 1e9}),
          kFree, "the margin above which there is no answer"},
         metric_option(common_, {"loss", "exact_match", "f1"})});
  }

  void settle(Precedence& precedence) override {
    settle_splits(precedence);
    settle_one_rate(common_, 3e-5, 0);
  }

  std::unique_ptr<train::Task> load(const Context& context) override {
    return make_task(context, config_);
  }
};

}  // namespace

TaskKind kind() {
  return {"qa", make_settings<Settings>, sample_files, kSampleConfig,
          [](const Json& config) { return weights::names_class(config, "ForQuestionAnswering"); }};
}

}  // namespace nlptrain::tasks::qa
