#include "loss.h"

#include <ATen/ops/softplus.h>
#include <ATen/ops/zeros.h>

#include "nlptrain/core/error.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::tasks::classification {
namespace {

at::Tensor mean_over_outputs(const at::Tensor& terms) {
  return terms.size(1) == 1 ? terms.sum() : terms.sum().div(terms.size(1));
}

// Of each output. Minus the log of the sigmoid of x is the softplus of -x.
at::Tensor binary_cross_entropy(const at::Tensor& logits, const at::Tensor& wanted,
                                const at::Tensor& positive_weights = {}) {
  const at::Tensor positives = positive_weights.defined() ? wanted.mul(positive_weights) : wanted;
  return positives.mul(at::softplus(logits.neg()))
      .add(wanted.neg().add(1).mul(at::softplus(logits)));
}

// They average 1 over the examples; or of several labels, make a label's positives weigh as much as
// its negatives.
double balanced_weight(const Labels& labels, std::int64_t count, std::int64_t examples) {
  const auto own = static_cast<double>(std::max<std::int64_t>(count, 1));
  if (labels.is_multi())
    return static_cast<double>(std::max<std::int64_t>(examples - count, 1)) / own;
  return static_cast<double>(examples) / (static_cast<double>(labels.outputs()) * own);
}

}  // namespace

at::Tensor label_loss(const at::Tensor& logits, const Targets& targets, const Labels& labels,
                      const LossShaping& shaping) {
  const at::Tensor labelled = logits.index_select(0, targets.rows);
  const auto& [smoothing, weights] = shaping;
  if (labels.is_number())
    return mean_over_outputs(labelled.sub(targets.values.to(logits.dtype())).square());
  if (labels.is_multi())
    return mean_over_outputs(binary_cross_entropy(
        labelled, targets.values.to(logits.dtype()).mul(1 - smoothing).add(smoothing / 2),
        weights));
  const at::Tensor terms =
      weights.defined() ? labelled.log_softmax(1).mul(weights) : labelled.log_softmax(1);
  const at::Tensor plain = terms.gather(1, targets.values.to(at::kLong)).sum().neg();
  return smoothing == 0 ? plain : plain.mul(1 - smoothing).sub(mean_over_outputs(terms), smoothing);
}

at::Tensor distillation_loss(const at::Tensor& logits, const at::Tensor& own_loss,
                             const at::Tensor& teacher_logits, const Labels& labels,
                             const DistillConfig& config) {
  const double temperature = config.temperature;
  at::Tensor distance;
  if (labels.is_number()) {
    distance = mean_over_outputs(logits.sub(teacher_logits).square());
  } else if (labels.is_multi()) {
    const at::Tensor teacher = teacher_logits.div(temperature);
    distance = mean_over_outputs(binary_cross_entropy(logits.div(temperature), teacher.sigmoid())
                                     .sub(binary_cross_entropy(teacher, teacher.sigmoid())));
  } else {
    const at::Tensor teacher = teacher_logits.div(temperature).log_softmax(1);
    distance = teacher.exp().mul(teacher.sub(logits.div(temperature).log_softmax(1))).sum();
  }
  if (config.loss == DistillLoss::kKl) return distance;
  // Softening shrinks the gradient by the square of the temperature, which this undoes.
  const double weight = (1 - config.alpha) * (labels.is_number() ? 1 : temperature * temperature);
  return own_loss.mul(config.alpha).add(distance, weight);
}

at::Tensor class_weights(const Json& asked, const Labels& labels,
                         const std::vector<std::int64_t>& counts, std::int64_t examples) {
  const at::Tensor weights = at::zeros({std::ssize(counts)}, at::kFloat).add_(1);
  const std::span<float> values = ops::floats_of(weights);
  if (asked.is_array() && asked.size() != values.size())
    throw InputError("train.class_weights: it has {} weights, and a label is {}", asked.size(),
                     labels.expectation());
  for (std::size_t i = 0; i < values.size() && !asked.is_object(); ++i)
    values[i] = static_cast<float>(asked.is_array() ? asked[i].get<double>()
                                                    : balanced_weight(labels, counts[i], examples));
  if (!asked.is_object()) return weights;
  for (const auto& [name, weight] : asked.items()) {
    const std::optional<std::size_t> position = labels.find(name);
    if (!position)
      throw InputError("train.class_weights: {:?} is not {}", name, labels.expectation());
    values[*position] = weight;
  }
  return weights;
}

}  // namespace nlptrain::tasks::classification
