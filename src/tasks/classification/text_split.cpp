#include "text_split.h"

#include <algorithm>

#include <fmt/ranges.h>
#include <cmath>
#include <cstring>
#include "loss.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/metrics/bootstrap.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::tasks::classification {
namespace {

std::vector<Json> rows_of(const at::Tensor& logits) {
  const at::Tensor plain = ops::on_host(logits);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(ops::floats_of(plain).data());
  const std::size_t row_bytes = plain.size(1) * sizeof(float);
  std::vector<Json> rows;
  for (std::int64_t row = 0; row < plain.size(0); ++row, bytes += row_bytes)
    rows.push_back(Json::binary(std::vector(bytes, bytes + row_bytes)));
  return rows;
}

bool are_finite(const std::vector<Json>& predictions) {
  return std::ranges::all_of(predictions, [](const Json& prediction) {
    return std::ranges::all_of(logits_in(prediction),
                               [](float logit) { return std::isfinite(logit); });
  });
}

std::vector<double> values_at(const std::vector<double>& values, const data::Indices& positions) {
  std::vector<double> chosen;
  chosen.reserve(positions.size());
  for (const std::int64_t position : positions) chosen.push_back(values[position]);
  return chosen;
}

class TextSplit final : public train::Split, public train::Predictor, public train::Survey {
 public:
  TextSplit(const SplitContext& context, Examples examples, at::Tensor teacher_logits)
      : context_(context),
        examples_(std::move(examples)),
        teacher_logits_(std::move(teacher_logits)) {}

  [[nodiscard]] std::int64_t size() const override { return examples_.size(); }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override {
    return examples_.length(example);
  }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return examples_.has_label(example) ? 1 : 0;
  }
  [[nodiscard]] std::int64_t flops(std::int64_t example) const override {
    return context_.classifier.whole().flops(tokens(example));
  }
  [[nodiscard]] Json description() const override { return examples_.description(); }

  [[nodiscard]] train::Profile profile() const override {
    train::Profile profile{
        .lengths = {
            {"input", data::profile_lengths(size(), std::bind_front(&Split::tokens, this))}}};
    const Labels& labels = context_.problem.labels;
    std::vector<double> targets = targets_of(labelled());
    if (targets.empty()) return profile;
    if (labels.is_number()) {
      std::ranges::sort(targets);
      profile.note = fmt::format("labels from {} to {}, median {}", targets.front(), targets.back(),
                                 targets[targets.size() / 2]);
      return profile;
    }
    const std::vector<std::int64_t> counts = class_counts();
    for (std::size_t i = 0; i < counts.size(); ++i)
      profile.labels[label_text(labels.classes()[i].spelling)] = counts[i];
    return profile;
  }

  void digest_inputs(const data::DigestConsumer& consume) const override {
    examples_.digest(consume);
  }

  [[nodiscard]] Json baseline() const override {
    const Labels& labels = context_.problem.labels;
    const std::vector<double> targets = targets_of(labelled());
    if (targets.empty()) return {};
    std::vector<double> guesses(targets.size());
    if (!labels.is_number()) {
      const std::vector<std::int64_t> counts = class_counts();
      std::ranges::fill(guesses,
                        static_cast<double>(std::ranges::max_element(counts) - counts.begin()));
    }
    Json baseline = {{"name", labels.is_number() ? "constant" : "majority class"}};
    baseline.update(main_scores(targets, guesses, labels, context_.problem.glue));
    return baseline;
  }

  // The targets are the two of `Targets`, and in distillation the teacher's logits.
  // Distillation is a means of training; validation reports the labels' loss.
  [[nodiscard]] train::Batch collate(const data::Indices& examples,
                                     const train::EpochKey& key) const override {
    const Targets targets = Targets::of(targets_of(examples));
    return {{context_.classifier.collate(examples_, examples, key)},
            {targets.rows, targets.values,
             key && teacher_logits_.defined() ? teacher_logits_of(examples) : at::Tensor()}};
  }

  [[nodiscard]] at::Tensor loss(const train::Batch& batch,
                                const train::LossWeights& weights) const override {
    const at::Tensor logits = context_.classifier.whole()(batch.inputs[0]);
    const Targets targets{batch.targets[0], batch.targets[1]};
    const at::Tensor& teacher = batch.targets[2];
    return (teacher.defined() ? distillation_loss(logits, targets, teacher, context_.distill)
                              : label_loss(logits, targets))
        .mul(weights.scale);
  }

  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override {
    std::vector<Json> predictions =
        rows_of(context_.classifier.whole()(batch_of(examples).inputs[0]));
    if (!are_finite(predictions)) throw Error("the model's output is not a number");
    return predictions;
  }

  [[nodiscard]] train::Assessment assess(const data::Indices& examples) const override {
    if (std::ranges::none_of(examples, std::bind_front(&Examples::has_label, &examples_)))
      return {.predictions = predict(examples)};
    const train::Batch batch = batch_of(examples);
    const at::Tensor logits = context_.classifier.whole()(batch.inputs[0]);
    train::Assessment assessment{
        label_loss(logits, {batch.targets[0], batch.targets[1]}).item<double>(), rows_of(logits)};
    if (!are_finite(assessment.predictions)) assessment.loss = std::nan("");
    return assessment;
  }

  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override {
    const Labels& labels = context_.problem.labels;
    const Logits logits = logits_in(prediction);
    Json line = {{"index", examples_.facts(example).row},
                 {"prediction", labels.spell(predicted_target(logits))}};
    if (!labels.number_names().empty())
      line.update({{"prediction", logits}, {"scores", cells(example, prediction)}});
    if (labels.is_number()) return line;
    // Appended directly, since inserting by key would search the object each time.
    Json::object_t by_class;
    const std::vector<double> probabilities = probabilities_of(logits);
    for (std::size_t i = 0; i < probabilities.size(); ++i)
      by_class.emplace_back(label_text(labels.classes()[i].spelling), probabilities[i]);
    line["probabilities"] = std::move(by_class);
    return line;
  }

  [[nodiscard]] Json reference(std::int64_t example) const override {
    if (!examples_.has_label(example)) return {};
    return context_.problem.labels.spell(examples_.facts(example).target);
  }

  [[nodiscard]] Json score(const data::Indices& examples,
                           const std::vector<Json>& predictions) const override {
    const std::int64_t scored = labels_in(examples);
    if (scored == 0) return Json::object();
    Json scores = score_labelled(examples, predictions);
    if (teacher_logits_.defined() && context_.distill.score_teacher) {
      const at::Tensor logits = teacher_logits_of(examples);
      Json teacher = {
          {"loss", label_loss(logits, Targets::of(targets_of(examples))).item<double>() /
                       static_cast<double>(scored)}};
      teacher.update(score_labelled(examples, rows_of(logits)));
      scores["teacher"] = std::move(teacher);
    }
    return scores;
  }

  [[nodiscard]] Json intervals(const std::vector<Json>& predictions) const override {
    const data::Indices examples = labelled();
    const std::vector<double> targets = targets_of(examples);
    std::vector<double> predicted;
    for (const std::int64_t example : examples)
      predicted.push_back(predicted_target(logits_in(predictions[example])));
    return metrics::bootstrap_intervals(std::ssize(examples), [&](const data::Indices& positions) {
      return main_scores(values_at(targets, positions), values_at(predicted, positions),
                         context_.problem.labels, context_.problem.glue);
    });
  }

  [[nodiscard]] train::NativeForm native_form() const override {
    return is_for_leaderboard() ? train::NativeForm{".tsv", "index\tprediction\n"}
                                : train::NativeForm();
  }

  [[nodiscard]] std::string native_line(std::int64_t example,
                                        const Json& prediction) const override {
    const Labels& labels = context_.problem.labels;
    const Logits logits = logits_in(prediction);
    if (is_for_leaderboard()) return leaderboard_line(example, logits);
    if (labels.is_number()) return fmt::to_string(fmt::join(logits, "\t"));
    std::string line = label_text(labels.spell(predicted_target(logits)));
    std::ranges::replace_if(line, is_ascii_space, ' ');
    if (context_.purpose == Purpose::kPredict)
      line += fmt::format("\t{:.6f}", std::ranges::max(probabilities_of(logits)));
    return line;
  }

  [[nodiscard]] Json cells(std::int64_t /*example*/, const Json& prediction) const override {
    const Labels& labels = context_.problem.labels;
    const Logits logits = logits_in(prediction);
    Json cells = Json::object();
    for (std::size_t i = 0; i < labels.number_names().size(); ++i)
      cells[labels.number_names()[i]] = logits[i];
    if (cells.empty()) cells["prediction"] = labels.spell(predicted_target(logits));
    if (!labels.is_number()) cells["probability"] = std::ranges::max(probabilities_of(logits));
    return cells;
  }

  [[nodiscard]] std::string kept_cells(std::int64_t example) const override {
    return context_.purpose == Purpose::kPredict ? examples_.kept_cells(example) : "";
  }

 private:
  [[nodiscard]] data::Indices labelled() const {
    data::Indices examples = data::first_indices(size());
    std::erase_if(examples, [&](std::int64_t example) { return !examples_.has_label(example); });
    return examples;
  }

  [[nodiscard]] std::vector<std::int64_t> class_counts() const {
    std::vector<std::int64_t> counts(context_.problem.labels.outputs());
    for (const double target : targets_of(labelled())) ++counts[static_cast<std::size_t>(target)];
    return counts;
  }

  [[nodiscard]] std::vector<double> targets_of(const data::Indices& examples) const {
    std::vector<double> targets;
    targets.reserve(examples.size());
    for (const std::int64_t example : examples) targets.push_back(examples_.facts(example).target);
    return targets;
  }

  [[nodiscard]] at::Tensor teacher_logits_of(const data::Indices& examples) const {
    data::Indices rows;
    for (const std::int64_t example : examples) rows.push_back(examples_.origin(example));
    return teacher_logits_.index_select(0, ops::index_tensor(rows, teacher_logits_));
  }

  [[nodiscard]] Json score_labelled(const data::Indices& examples,
                                    const std::vector<Json>& predictions) const {
    std::vector<double> references;
    std::vector<double> predicted;
    for (std::size_t i = 0; i < examples.size(); ++i) {
      if (!examples_.has_label(examples[i])) continue;
      references.push_back(examples_.facts(examples[i]).target);
      predicted.push_back(predicted_target(logits_in(predictions[i])));
    }
    return score_targets(references, predicted, context_.problem.labels, context_.problem.glue);
  }

  [[nodiscard]] std::string leaderboard_line(std::int64_t example, const Logits& logits) const {
    constexpr double kHighestSimilarity = 5;
    const Labels& labels = context_.problem.labels;
    const double target = predicted_target(logits);
    return fmt::format("{}\t{}", examples_.facts(example).row,
                       labels.is_number()
                           ? fmt::format("{:.3f}", std::clamp(target, 0.0, kHighestSimilarity))
                           : labels.classes()[static_cast<std::size_t>(target)].name);
  }

  [[nodiscard]] bool is_for_leaderboard() const {
    return context_.problem.glue != nullptr && context_.purpose != Purpose::kPredict;
  }

  SplitContext context_;
  Examples examples_;
  at::Tensor teacher_logits_;
};

}  // namespace

Logits logits_in(const Json& prediction) {
  const auto& bytes = prediction.get_binary();
  Logits logits(bytes.size() / sizeof(float));
  std::memcpy(logits.data(), bytes.data(), bytes.size());
  return logits;
}

std::unique_ptr<train::Split> make_text_split(const SplitContext& context, Examples examples,
                                              at::Tensor teacher_logits) {
  return std::make_unique<TextSplit>(context, std::move(examples), std::move(teacher_logits));
}

}  // namespace nlptrain::tasks::classification
