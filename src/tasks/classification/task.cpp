#include "task.h"

#include <ATen/ops/zeros.h>

#include <algorithm>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/ops/tensors.h"
#include "teacher.h"
#include "text_split.h"

namespace nlptrain::tasks::classification {
namespace {

void settle_metric(const Problem& problem, std::string& metric) {
  const std::vector<std::string> names = metric_names(problem.labels, problem.glue);
  if (metric.empty()) metric = names.front();
  if (metric != "loss" && std::ranges::count(names, metric) == 0) {
    throw InputError("eval.metric: for this data it must be one of: loss, {}; got \"{}\"",
                     join(names, ", "), metric);
  }
}

void refuse_idle_keys(const Config& config, const Labels& labels, bool is_training) {
  if (config.threshold && !labels.is_multi())
    throw InputError("eval.threshold: it is for several labels a text, and a label here is {}",
                     labels.expectation());
  if (is_training && labels.is_number() &&
      (!config.class_weights.is_null() || config.label_smoothing > 0))
    throw InputError("{}: it is for classes, and a label here is {}",
                     config.label_smoothing > 0 ? "train.label_smoothing" : "train.class_weights",
                     labels.expectation());
}

std::unique_ptr<Classifier> open_classifier(const Context& context, Config& config) {
  ModelFolder files = open_model_source(context, config.model);
  if (!files.is_pretrained()) files.least_length = config.data.max_length;
  return std::make_unique<Classifier>(context, files, config.model,
                                      context.purpose != Purpose::kTrain);
}

class Classification final : public NetworkTask<Classifier> {
 public:
  Classification(const Context& context, Config& config, std::string& metric)
      : NetworkTask(open_classifier(context, config)),
        is_training_(context.purpose == Purpose::kTrain),
        problem_(define_problem(context, config.data, network_->stored_head())),
        distill_(config.distill),
        threshold_(context.purpose, config.threshold, network_->files()),
        shaping_{config.label_smoothing} {
    if (is_training_) settle_metric(problem_, metric);
    refuse_idle_keys(config, problem_.labels, is_training_);
    if (problem_.labels.is_multi()) threshold_.default_to(0.5);
    if (problem_.labels.is_multi() && threshold_.may_be_picked()) picks_threshold_by_ = metric;
    const text::Tokenizer& tokenizer = network_->tokenizer();
    if (!is_training_ && !config.data.has_max_length) {
      const std::int64_t longest = network_->longest_sequence();
      config.data.max_length =
          std::min(longest, tokenizer.truncation().max_length.value_or(longest));
    }
    const std::int64_t max_length = network_->longest_input(config.data.max_length);
    const auto outputs = static_cast<std::int64_t>(problem_.labels.outputs());
    const std::vector<std::size_t> head_rows = network_->head_rows(problem_);
    if (context.synthetic != nullptr) {
      const Examples examples = make_up_examples(context, problem_.labels, {tokenizer, max_length});
      network_->load(context, outputs, head_rows);
      add_split(context, "train", examples, make_up_teacher_logits(examples.size(), outputs),
                /*valid_fraction=*/0);
      return;
    }
    auto teacher =
        distill_.teacher.empty() ? nullptr : std::make_unique<Teacher>(context, problem_, config);

    // All files are read, the small ones first, so that a mistake shows before any long wait.
    std::vector<SplitFiles> splits = problem_.splits;
    std::ranges::stable_partition(splits,
                                  [](const SplitFiles& files) { return files.name != "train"; });
    std::vector<Examples> examples;
    for (const SplitFiles& files : splits) {
      examples.push_back(
          prepare_examples(context, problem_, files, config.data, {tokenizer, max_length}));
      log_examples(files.is_new_text() ? "input" : files.name, examples.back(), max_length);
    }
    network_->load(context, outputs, head_rows);
    for (std::size_t i = 0; i < splits.size(); ++i) {
      const bool is_taught = teacher && needs_teacher(splits[i], examples[i]);
      add_split(context, splits[i].name, examples[i],
                is_taught ? teacher->logits(splits[i]) : at::Tensor(), config.data.valid_fraction);
    }
    if (!is_training_) return;
    if (!config.class_weights.is_null()) {
      const auto& train = dynamic_cast<const TextSplit&>(*split("train"));
      shaping_.class_weights = ops::upload(
          class_weights(config.class_weights, problem_.labels, train.class_counts(), train.size()),
          parameters().device());
    }
    fingerprint_ = fingerprint_for_training(context, network_->files());
    if (teacher) fingerprint_ += " taught by " + teacher->fingerprint();
  }

  [[nodiscard]] std::vector<std::string> split_names() const override {
    return {"train", "valid", "valid_mismatched", "test", "test_mismatched", "ax"};
  }

  void describe_model(const fs::path& folder) const override {
    network_->describe(folder, problem_.labels,
                       problem_.labels.is_multi() ? threshold_.config() : Json::object());
  }

  [[nodiscard]] bool calibrates() const override {
    return !picks_threshold_by_.empty() && split("valid") != nullptr;
  }
  void calibrate(const Json& scores) override { threshold_.take_from(scores); }

 private:
  [[nodiscard]] at::Tensor make_up_teacher_logits(std::int64_t examples,
                                                  std::int64_t outputs) const {
    if (distill_.teacher.empty()) return {};
    log::warn(
        "only the student is measured: a teacher runs once, before training, and is no part of a "
        "step");
    return at::zeros({examples, outputs}, at::kFloat);
  }

  [[nodiscard]] bool needs_teacher(const SplitFiles& files, const Examples& examples) const {
    if (is_training_ && files.name == "train") return true;
    return distill_.score_teacher && examples.description()["without_label"] < examples.size();
  }

  void add_split(const Context& context, const std::string& name, const Examples& examples,
                 const at::Tensor& teacher_logits, double valid_fraction) {
    const auto add = [&](const std::string& own_name, const Examples& own) {
      splits_[own_name] =
          make_text_split({*network_, problem_, distill_, context.purpose, &shaping_, &threshold_,
                           own_name == "valid" ? picks_threshold_by_ : ""},
                          own, teacher_logits);
    };
    if (name != "train" || valid_fraction == 0) {
      add(name, examples);
      return;
    }
    const auto [train, valid] = examples.carve(valid_fraction, !problem_.labels.is_number());
    log::info("valid: {} of the training examples, which leaves {}", valid.size(), train.size());
    if (is_training_) add("train", train);
    add("valid", valid);
  }

  bool is_training_;

  Problem problem_;
  DistillConfig distill_;
  Threshold threshold_;
  LossShaping shaping_;
  std::string picks_threshold_by_;  // Empty unless validation is to pick it.
};

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, Config& config,
                                       std::string& metric) {
  return std::make_unique<Classification>(context, config, metric);
}

}  // namespace nlptrain::tasks::classification
