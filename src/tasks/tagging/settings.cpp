// The config keys and defaults of tagging.

#include <set>

#include "../token_level/settings.h"
#include "nlptrain/tasks/model_advice.h"
#include "nlptrain/weights/model_format.h"
#include "sample.h"
#include "task.h"

namespace nlptrain::tasks::tagging {
namespace {

class Settings final : public token_level::WindowSettings<Config> {
 public:
  using WindowSettings::WindowSettings;

  config::Options options() override {
    using enum config::OnResume;
    constexpr std::size_t kMostClasses = 2000;
    return with_shared_options(
        {{"model.crf", config::truth(config_.has_crf), kFixed,
          "add a CRF; by default as model.pretrained"},
         {"data.text", config::column(config_.text_column), kFixed,
          "the words' or the text's column"},
         {"data.label", config::column(config_.label_column), kFixed,
          "the tags' or the spans' column"},
         {"data.classes", config::list(config_.classes, kMostClasses), kFixed,
          "all the tags, in the order of their numbers"},
         {"train.crf_lr", config::number(crf_rate_), kFixed, "the CRF's learning rate"},
         metric_option(common_, {"loss", "f1", "precision", "recall", "accuracy"})});
  }

  void settle(Precedence& precedence) override {
    settle_splits(precedence);
    if (std::set(config_.classes.begin(), config_.classes.end()).size() < config_.classes.size())
      throw InputError("data.classes: a tag is listed twice");
    settle_one_rate(common_, 5e-5, 0);
    // Its weights start at zero and must reach several units, which the encoder's rate never would.
    train::GroupSchedule crf{"crf_lr", common_.run.train.groups.front().schedule};
    crf.schedule.rate = crf_rate_;
    common_.run.train.groups.push_back(crf);
  }

  void adopt_model(const Context& context) override {
    config_.has_crf =
        config_.has_crf.value_or(has_crf(read_model_advice(context, config_.model).config));
    if (config_.has_crf != true) common_.run.train.groups.resize(1);
  }

  std::unique_ptr<train::Task> load(const Context& context) override {
    return make_task(context, config_, common_.run.eval.metric);
  }

 private:
  double crf_rate_ = 0.01;
};

}  // namespace

TaskKind kind() {
  return {"tagging", make_settings<Settings>, sample_files, kSampleConfig, [](const Json& config) {
            return weights::names_class(config, "ForTokenClassification");
          }};
}

}  // namespace nlptrain::tasks::tagging
