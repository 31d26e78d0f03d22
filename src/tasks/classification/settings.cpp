// The config keys and defaults of GLUE and of classifying a user's own data.

#include "../options.h"
#include "glue.h"
#include "labels.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "sample.h"
#include "task.h"

namespace nlptrain::tasks::classification {
namespace {

using enum config::OnResume;

config::Options glue_options(DataConfig& d) {
  config::Binding name = config::words(d.glue_name);
  name.set = [set = name.set](const Json& value) {
    set(value.is_string() ? Json(find_glue_task(value.get<std::string>()).name) : value);
  };
  return {
      {"data.dir", config::words(d.glue_folder), kFree, "the glue_data folder, or its address"},
      {"data.name", name, kFixed, "the task in it, such as MRPC"},
      {"data.classes", config::list(d.classes), kFixed,
       "all the classes, in order; in GLUE, that of a head without names"},
  };
}

// One column is written as text, as it is read.
config::Binding label_columns_binding(std::vector<std::string>& field) {
  constexpr std::size_t kMostColumns = 10'000;
  const config::Binding several = config::list(field, kMostColumns);
  return {
      .set =
          [several](const Json& value) {
            const bool is_one = value.is_number_integer() ||
                                (value.is_string() && !label_text(value).starts_with('['));
            const Json names = is_one ? Json::array({value}) : value;
            several.set(names == Json::array({""}) ? Json() : names);
          },
      .get = [&field, several] { return field.size() == 1 ? Json(field.front()) : several.get(); },
      .schema = {{"type", Json::array({"string", "integer", "array"})}}};
}

config::Binding class_weights_binding(Json& field) {
  const auto set = [&field](const Json& value) {
    Json weights = value;
    if (value.is_string() && label_text(value).starts_with('{'))
      weights = parse_json(label_text(value), "the weights");
    if (!weights.is_null() && !weights.is_object() && weights != "balanced") {
      std::vector<Json> listed;
      config::list(listed).set(weights);
      weights = listed;
    }
    for (Json& weight : weights) {
      const std::optional<double> number = label_number(weight);
      if (weights.is_structured() && !(number >= 0))
        throw InputError("expected balanced, or a weight from 0 for each class, got {}",
                         utf8_prefix(to_line(value), 80));
      if (number) weight = *number;
    }
    field = weights;
  };
  return {set, [&field] { return field; }, {{"type", Json::array({"string", "array", "object"})}}};
}

config::Options loss_options(Config& c) {
  return {
      {"train.class_weights", class_weights_binding(c.class_weights), kFixed,
       "balanced, or weights in the classes' order or by name"},
      {"train.label_smoothing", config::number(c.label_smoothing, config::kFraction), kFixed,
       "of the training loss"},
  };
}

config::Options own_data_options(DataConfig& d) {
  return {
      {"data.text", config::list(d.text_columns, 2), kFixed,
       "the text's column; in classification, one or two"},
      {"data.label", label_columns_binding(d.label_columns), kFixed,
       "the label's column, or one for each of several"},
      {"data.label_type", config::named(d.label_type, {"auto", "class", "number", "multi"}), kFixed,
       "auto, class, number, or multi for several classes a text"},
      {"data.classes", config::list(d.classes), kFixed,
       "all the classes, in order; by default those of data.train"},
      {"data.decimal_mark", config::named(d.decimal_mark, {"auto", "point", "comma"}), kFixed,
       "of labels such as 1,250: auto, point or comma"},
  };
}

config::Options classifier_data_options(DataConfig& d) {
  return {
      valid_fraction_option(d.valid_fraction),
      {"data.max_length", config::whole(d.max_length, 3, config::kMaxTokens), kFixed,
       "tokens of an input"},
      {"data.limit", config::whole(d.limit, 0), kFixed,
       "examples to take from each split; 0 for all"},
      {"data.skip_bad_rows", config::truth(d.skip_bad_rows), kFixed,
       "leave out and count bad rows"},
  };
}

config::Options distill_options(DistillConfig& d) {
  return {
      {"distill.teacher", config::words(d.teacher), kFree, "a trained model's folder or hub name"},
      {"distill.temperature", config::number(d.temperature, {.lowest = 1e-3}), kFixed,
       "softens both models' probabilities"},
      {"distill.alpha", config::number(d.alpha, {.lowest = 0, .below = 1, .includes_bound = true}),
       kFixed, "the weight of the labels' loss"},
      {"distill.loss", config::named(d.loss, {"combined", "kl"}), kFixed,
       "combined, or kl for the bare divergence"},
      {"distill.score_teacher", config::truth(d.score_teacher), kFree,
       "give the teacher's scores too"},
  };
}

class Settings final : public TaskSettings {
 public:
  Settings(RunSettings& common, bool is_glue) : common_(common), is_glue_(is_glue) {
    common.run.train.batch_size = 32;
    common.run.train.optimizer.clip_norm = 1;
    common.run.eval.batch_size = 64;
    common.run.eval.samples = 0;
  }

  config::Options options() override {
    config::Options metric{metric_option(
        common_, {"loss", "accuracy", "f1", "matthews_correlation", "pearson", "spearman",
                  "combined_score", "micro_f1", "roc_auc", "average_precision"})};
    if (!is_glue_)
      metric.push_back({"eval.threshold", config::number(config_.threshold, config::kFraction),
                        kFree, "the least probability of one of several labels"});
    return config::concatenate(
        {model_options(config_.model), freezing_options(config_.model),
         is_glue_ ? split_options(config_.data.train.source, config_.data.valid.source,
                                  config_.data.test.source)
                  : splits().options(),
         is_glue_ ? glue_options(config_.data) : own_data_options(config_.data),
         classifier_data_options(config_.data), loss_options(config_),
         distill_options(config_.distill), metric, bench_length_options(common_.synthetic)});
  }

  void settle(Precedence& precedence) override {
    settle_one_rate(common_, 2e-5, 0);
    if (config_.data.valid.given() && !keeps_valid_files(config_.data.valid_fraction, precedence))
      config_.data.valid = {};
    splits().check();
    config_.data.has_max_length = precedence["data.max_length"] > 0;
  }

  [[nodiscard]] const ModelSource& model() const override { return config_.model; }

  void require_data(Purpose purpose) const override {
    const DataConfig& data = config_.data;
    const bool has_train = data.train.given();
    const bool has_others = data.valid.given() || data.test.given();
    if (!is_glue_) {
      require_splits(purpose, has_train, has_others, data.valid_fraction);
    } else if (data.glue_name.empty()) {
      throw InputError("data.name: missing; name a GLUE task, such as MRPC");
    } else if (data.glue_folder.empty() &&
               !(purpose == Purpose::kTrain
                     ? has_train
                     : has_data_to_score(has_train, has_others, data.valid_fraction))) {
      throw InputError("data.dir: missing; name the glue_data folder");
    }
  }

  [[nodiscard]] bool goes_with_model(const std::string& key) const override {
    return key == "data.name" || key == "data.text" || key == "data.label" ||
           key == "data.classes" || key == "data.max_length";
  }

  std::unique_ptr<train::Task> load(const Context& context) override {
    return make_task(context, config_, common_.run.eval.metric);
  }

 private:
  AlignedSplits splits() {
    return {{&config_.data.train, &config_.data.valid, &config_.data.test}, "text", "label"};
  }

  RunSettings& common_;
  bool is_glue_;
  Config config_;
};

}  // namespace

TaskKind glue_kind() {
  return {"glue", make_settings<Settings, true>, glue_sample_files, kGlueSampleConfig};
}

TaskKind kind() {
  return {"classification", make_settings<Settings, false>, sample_files, kSampleConfig};
}

}  // namespace nlptrain::tasks::classification
