#include "text_split.h"

#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "nlptrain/core/error.h"
#include "nlptrain/data/slicing.h"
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

}  // namespace

Logits logits_in(const Json& prediction) {
  const auto& bytes = prediction.get_binary();
  Logits logits(bytes.size() / sizeof(float));
  std::memcpy(logits.data(), bytes.data(), bytes.size());
  return logits;
}

data::Indices TextSplit::labelled() const {
  data::Indices examples = data::first_indices(size());
  std::erase_if(examples, [&](std::int64_t example) { return !examples_.has_label(example); });
  return examples;
}

std::vector<std::int32_t> TextSplit::classes_of(std::int64_t example) const {
  if (!label_set().is_multi()) return {static_cast<std::int32_t>(examples_.facts(example).target)};
  const std::vector<float> positions = examples_.listed(example);
  return {positions.begin(), positions.end()};
}

std::vector<std::int64_t> TextSplit::class_counts() const {
  std::vector<std::int64_t> counts(label_set().classes().size());
  if (counts.empty()) return counts;
  for (const std::int64_t example : labelled()) {
    for (const std::int32_t position : classes_of(example)) ++counts[position];
  }
  return counts;
}

train::Profile TextSplit::profile() const {
  train::Profile profile{
      .lengths = {{"input", data::profile_lengths(size(), std::bind_front(&Split::tokens, this))}}};
  if (!has_labels()) return profile;
  const std::vector<std::int64_t> counts = class_counts();
  for (std::size_t i = 0; i < counts.size(); ++i)
    profile.labels[label_text(label_set().classes()[i].spelling)] = counts[i];
  return profile;
}

Targets TextSplit::targets_of(const data::Indices& examples) const {
  const Labels& labels = label_set();
  const std::size_t width = labels.are_lists() ? labels.outputs() : 1;
  std::vector<std::int64_t> rows;
  std::vector<double> values;
  for (std::int64_t row = 0; row < std::ssize(examples); ++row) {
    if (!examples_.has_label(examples[row])) continue;
    rows.push_back(row);
    const std::size_t first = values.size();
    values.resize(first + width, labels.are_lists() ? 0 : examples_.facts(examples[row]).target);
    if (labels.is_multi()) {
      for (const std::int32_t position : classes_of(examples[row])) values[first + position] = 1;
    } else if (labels.are_lists()) {
      std::ranges::copy(examples_.listed(examples[row]), &values[first]);
    }
  }
  return {ops::index_tensor(rows),
          at::from_blob(values.data(), {std::ssize(rows), static_cast<std::int64_t>(width)},
                        at::kDouble)
              .clone()};
}

at::Tensor TextSplit::teacher_logits_of(const data::Indices& examples) const {
  data::Indices rows;
  for (const std::int64_t example : examples) rows.push_back(examples_.origin(example));
  return teacher_logits_.index_select(0, ops::index_tensor(rows, teacher_logits_));
}

// The targets are the two of `Targets`, and in distillation the teacher's logits.
train::Batch TextSplit::collate(const data::Indices& examples, const train::EpochKey& key) const {
  const Targets targets = targets_of(examples);
  const bool is_taught = key && teacher_logits_.defined();
  return {.inputs = {context_.classifier.collate(examples_, examples, key)},
          .targets = {targets.rows, targets.values,
                      is_taught ? teacher_logits_of(examples) : at::Tensor()},
          .labelling = train::Labelling::kOfSequences};
}

// Distillation, weights and smoothing are means of training; validation reports the plain loss.
at::Tensor TextSplit::loss(const train::Batch& batch, const train::LossWeights& weights) const {
  const at::Tensor logits = context_.classifier.whole()(batch.inputs[0]);
  const at::Tensor own = label_loss(logits, {batch.targets[0], batch.targets[1]}, label_set(),
                                    batch.is_training ? *context_.shaping : LossShaping());
  const at::Tensor& teacher = batch.targets[2];
  return (teacher.defined() ? distillation_loss(logits.narrow(0, 0, teacher.size(0)), own, teacher,
                                                label_set(), context_.distill)
                            : own)
      .mul(weights.scale);
}

std::vector<Json> TextSplit::predict(const data::Indices& examples) const {
  std::vector<Json> predictions =
      rows_of(context_.classifier.whole()(batch_of(examples).inputs[0]));
  if (!are_finite(predictions)) throw Error("the model's output is not a number");
  return predictions;
}

train::Assessment TextSplit::assess(const data::Indices& examples) const {
  if (labels_in(examples) == 0) return {.predictions = predict(examples)};
  const train::Batch batch = batch_of(examples);
  const at::Tensor logits = context_.classifier.whole()(batch.inputs[0]);
  train::Assessment assessment{
      label_loss(logits, {batch.targets[0], batch.targets[1]}, label_set()).item<double>(),
      rows_of(logits)};
  if (!are_finite(assessment.predictions)) assessment.loss = std::nan("");
  return assessment;
}

TextSplit::Outcomes TextSplit::outcomes_of(const data::Indices& examples,
                                           const std::vector<Json>& predictions) const {
  Outcomes outcomes;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    if (examples_.has_label(examples[i]))
      outcomes.push_back({examples[i], logits_in(predictions[i])});
  }
  return outcomes;
}

Json TextSplit::score(const data::Indices& examples, const std::vector<Json>& predictions) const {
  const std::int64_t scored = labels_in(examples);
  if (scored == 0) return Json::object();
  Json scores = score_outcomes(outcomes_of(examples, predictions));
  if (teacher_logits_.defined() && context_.distill.score_teacher) {
    const at::Tensor logits = teacher_logits_of(examples);
    Json teacher = {{"loss", label_loss(logits, targets_of(examples), label_set()).item<double>() /
                                 static_cast<double>(scored)}};
    teacher.update(score_outcomes(outcomes_of(examples, rows_of(logits))));
    scores["teacher"] = std::move(teacher);
  }
  return scores;
}

Json TextSplit::intervals(const std::vector<Json>& predictions) const {
  const Outcomes outcomes = outcomes_of(data::first_indices(size()), predictions);
  return outcomes.empty() ? Json::object()
                          : metrics::bootstrap_intervals(std::ssize(outcomes), rescorer(outcomes));
}

Json TextSplit::baseline_of(const char* name, const Logits& logits) const {
  Outcomes outcomes;
  for (const std::int64_t example : labelled()) outcomes.push_back({example, logits});
  if (outcomes.empty()) return {};
  Json baseline = {{"name", name}};
  const Json scores = score_outcomes(outcomes);
  for (const auto& [key, value] : scores.items()) {
    if (value.is_number_float() && key != "threshold") baseline[key] = value;
  }
  return baseline;
}

// Appended directly, since inserting by key would search the object each time.
Json TextSplit::by_class(const std::vector<double>& probabilities) const {
  Json::object_t entries;
  for (std::size_t i = 0; i < probabilities.size(); ++i)
    entries.emplace_back(label_text(label_set().classes()[i].spelling), probabilities[i]);
  return entries;
}

std::string TextSplit::kept_cells(std::int64_t example) const {
  return context_.purpose == Purpose::kPredict ? examples_.kept_cells(example) : "";
}

std::unique_ptr<TextSplit> make_text_split(const SplitContext& context, Examples examples,
                                           at::Tensor teacher_logits) {
  const Labels& labels = context.problem.labels;
  const auto of_lists = labels.is_multi() ? make_multi_label_split : make_numbers_split;
  return (labels.are_lists() ? of_lists : make_one_label_split)(context, std::move(examples),
                                                                std::move(teacher_logits));
}

}  // namespace nlptrain::tasks::classification
