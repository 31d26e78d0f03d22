#include "nlptrain/tasks/classification/task.h"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <map>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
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

class Classification final : public train::Task {
 public:
  Classification(const Context& context, Config& config)
      : is_training_(context.purpose == Purpose::kTrain),
        files_(ClassifierFiles::open(context, config.model, "model.pretrained", !is_training_)),
        problem_(define_problem(context, config.data, files_.head)),
        distill_(config.distill) {
    if (is_training_) settle_metric(problem_, config.metric);
    models::BertConfig& encoder = files_.blueprint.encoder;
    if (!files_.blueprint.is_pretrained())
      encoder.positions = std::max(encoder.positions, config.data.max_length);
    if (!is_training_ && !config.data.has_max_length) {
      config.data.max_length = std::min(
          encoder.longest_sequence(),
          files_.blueprint.tokenizer->truncation().max_length.value_or(encoder.longest_sequence()));
    }
    const std::int64_t max_length = files_.longest_input(config.data.max_length);
    const NetworkPlan plan{.outputs = static_cast<std::int64_t>(problem_.labels.outputs()),
                           .head_rows = files_.head_rows(problem_, !is_training_),
                           .freeze_encoder = config.model.freeze_encoder};
    if (context.synthetic != nullptr) {
      const Examples examples =
          make_up_examples(context, problem_.labels, {*files_.blueprint.tokenizer, max_length});
      network_ = std::make_unique<Network>(context, files_, plan);
      add_split(context, "train", examples, make_up_teacher_logits(examples.size(), plan.outputs),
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
      examples.push_back(prepare_examples(context, problem_, files, config.data,
                                          {*files_.blueprint.tokenizer, max_length}));
      log_examples(files.is_new_text() ? "input" : files.name, examples.back(), max_length);
    }
    network_ = std::make_unique<Network>(context, files_, plan);
    for (std::size_t i = 0; i < splits.size(); ++i) {
      const bool is_taught = teacher && needs_teacher(splits[i], examples[i]);
      add_split(context, splits[i].name, examples[i],
                is_taught ? teacher->logits(splits[i]) : at::Tensor(), config.data.valid_fraction);
    }
    if (!is_training_) return;
    fingerprint_ = fingerprint_for_training(context, files_.blueprint);
    if (teacher) fingerprint_ += " taught by " + teacher->fingerprint();
  }

  [[nodiscard]] nn::Parameters& parameters() override { return network_->parameters(); }

  [[nodiscard]] const train::Split* split(const std::string& name) const override {
    const auto found = splits_.find(name);
    return found == splits_.end() ? nullptr : &found->second;
  }

  [[nodiscard]] std::vector<std::string> split_names() const override {
    return {"train", "valid", "valid_mismatched", "test", "test_mismatched", "ax"};
  }

  [[nodiscard]] std::string model_fingerprint() const override { return fingerprint_; }

  [[nodiscard]] std::int64_t activation_bytes_per_token() const override {
    return files_.blueprint.encoder.activations_per_token() *
           static_cast<std::int64_t>(sizeof(float));
  }

  void describe_model(const fs::path& folder) const override {
    files_.describe(folder, problem_.labels);
  }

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
    const SplitContext shared{*network_, problem_, distill_, context.purpose};
    if (name != "train" || valid_fraction == 0) {
      splits_.try_emplace(name, shared, examples, teacher_logits);
      return;
    }
    const auto [train, valid] = examples.carve(valid_fraction, !problem_.labels.is_number());
    log::info("valid: {} of the training examples, which leaves {}", valid.size(), train.size());
    if (is_training_) splits_.try_emplace("train", shared, train, teacher_logits);
    splits_.try_emplace("valid", shared, valid, teacher_logits);
  }

  bool is_training_;
  ClassifierFiles files_;
  Problem problem_;
  DistillConfig distill_;
  std::unique_ptr<Network> network_;
  std::map<std::string, TextSplit> splits_;
  std::string fingerprint_;
};

}  // namespace

std::unique_ptr<train::Task> make_task(const Context& context, Config& config) {
  return std::make_unique<Classification>(context, config);
}

}  // namespace nlptrain::tasks::classification
