#include "text_split.h"

#include <algorithm>

#include "nlptrain/core/strings.h"
#include "nlptrain/data/slicing.h"
#include "nlptrain/ops/tensors.h"
#include "nlptrain/tasks/classification/loss.h"

namespace nlptrain::tasks::classification {
namespace {

std::vector<Json> rows_of(const at::Tensor& logits) {
  const at::Tensor plain = ops::on_host(logits);
  const std::span<const float> values = ops::floats_of(plain);
  std::vector<Json> rows;
  for (auto row = values.begin(); row != values.end(); row += plain.size(1))
    rows.emplace_back(Logits(row, row + plain.size(1)));
  return rows;
}

}  // namespace

std::vector<double> TextSplit::targets_of(const data::Indices& examples) const {
  std::vector<double> targets;
  targets.reserve(examples.size());
  for (const std::int64_t example : examples) targets.push_back(examples_.facts(example).target);
  return targets;
}

at::Tensor TextSplit::teacher_logits_of(const data::Indices& examples) const {
  data::Indices rows;
  for (const std::int64_t example : examples) rows.push_back(examples_.origin(example));
  return teacher_logits_.index_select(0, ops::index_tensor(rows, teacher_logits_));
}

// Distillation is a means of training; validation reports the labels' loss.
at::Tensor TextSplit::loss(const data::Indices& examples, const train::LossRequest& request) const {
  const at::Tensor logits = context_.network.logits(examples_, examples, request);
  const std::vector<double> targets = targets_of(examples);
  const at::Tensor sum =
      request.key && teacher_logits_.defined()
          ? distillation_loss(logits, targets,
                              ops::upload(teacher_logits_of(examples), logits.device()),
                              context_.distill)
          : label_loss(logits, targets);
  return sum.mul(request.scale);
}

std::vector<Json> TextSplit::predict(const data::Indices& examples) const {
  return rows_of(context_.network.logits(examples_, examples));
}

train::Assessment TextSplit::assess(const data::Indices& examples) const {
  const at::Tensor logits = context_.network.logits(examples_, examples);
  return {label_loss(logits, targets_of(examples)).item<double>(), rows_of(logits)};
}

Json TextSplit::present(std::int64_t example, const Json& prediction) const {
  const Labels& labels = context_.problem.labels;
  const Logits logits = prediction;
  Json line = {{"index", examples_.facts(example).row},
               {"prediction", labels.spell(predicted_target(logits))}};
  if (labels.is_number()) return line;
  // Appended directly, since inserting by key would search the object each time.
  Json::object_t by_class;
  const std::vector<double> probabilities = probabilities_of(logits);
  for (std::size_t i = 0; i < probabilities.size(); ++i)
    by_class.emplace_back(label_text(labels.classes()[i].spelling), probabilities[i]);
  line["probabilities"] = std::move(by_class);
  return line;
}

Json TextSplit::reference(std::int64_t example) const {
  if (!examples_.has_label(example)) return {};
  return context_.problem.labels.spell(examples_.facts(example).target);
}

Json TextSplit::score_labelled(const data::Indices& examples,
                               const std::vector<Json>& predictions) const {
  std::vector<double> references;
  std::vector<double> predicted;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    if (!examples_.has_label(examples[i])) continue;
    references.push_back(examples_.facts(examples[i]).target);
    predicted.push_back(predicted_target(predictions[i].get<Logits>()));
  }
  return score_targets(references, predicted, context_.problem.labels, context_.problem.glue);
}

Json TextSplit::score(const data::Indices& examples, const std::vector<Json>& predictions) const {
  const std::int64_t labelled = data::total_cost(examples, std::bind_front(&Split::labels, this));
  if (labelled == 0) return Json::object();
  Json scores = score_labelled(examples, predictions);
  if (teacher_logits_.defined() && !context_.distill.student_only) {
    const at::Tensor logits = teacher_logits_of(examples);
    Json teacher = {{"loss", label_loss(logits, targets_of(examples)).item<double>() /
                                 static_cast<double>(labelled)}};
    teacher.update(score_labelled(examples, rows_of(logits)));
    scores["teacher"] = std::move(teacher);
  }
  return scores;
}

std::string TextSplit::leaderboard_line(std::int64_t example, const Logits& logits) const {
  constexpr double kHighestSimilarity = 5;
  const Labels& labels = context_.problem.labels;
  const double target = predicted_target(logits);
  return fmt::format("{}\t{}\n", examples_.facts(example).row,
                     labels.is_number()
                         ? fmt::format("{:.3f}", std::clamp(target, 0.0, kHighestSimilarity))
                         : labels.classes()[static_cast<std::size_t>(target)].name);
}

std::string TextSplit::plain_line(const Logits& logits) const {
  const Labels& labels = context_.problem.labels;
  if (labels.is_number()) return fmt::format("{}\n", logits.front());
  std::string line = label_text(labels.spell(predicted_target(logits)));
  std::ranges::replace_if(line, is_ascii_space, ' ');
  if (context_.purpose == Purpose::kPredict)
    line += fmt::format("\t{:.6f}", std::ranges::max(probabilities_of(logits)));
  return line + "\n";
}

train::NativeOutput TextSplit::native_output(const std::vector<Json>& predictions) const {
  const bool for_leaderboard =
      context_.problem.glue != nullptr && context_.purpose != Purpose::kPredict;
  train::NativeOutput output{".txt", ""};
  if (for_leaderboard) output = {".tsv", "index\tprediction\n"};
  for (std::int64_t example = 0; example < std::ssize(predictions); ++example) {
    const Logits logits = predictions[example];
    output.content += for_leaderboard ? leaderboard_line(example, logits) : plain_line(logits);
  }
  return output;
}

}  // namespace nlptrain::tasks::classification
