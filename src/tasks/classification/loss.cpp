#include "loss.h"

#include <ATen/ops/from_blob.h>

#include <cmath>

#include "nlptrain/ops/tensors.h"

namespace nlptrain::tasks::classification {

Targets Targets::of(const std::vector<double>& values) {
  std::vector<std::int64_t> rows;
  std::vector<double> known;
  for (std::int64_t row = 0; row < std::ssize(values); ++row) {
    if (std::isnan(values[row])) continue;
    rows.push_back(row);
    known.push_back(values[row]);
  }
  return {ops::index_tensor(rows),
          at::from_blob(known.data(), {std::ssize(known), 1}, at::kDouble).clone()};
}

at::Tensor label_loss(const at::Tensor& logits, const Targets& targets) {
  const at::Tensor labelled = logits.index_select(0, targets.rows);
  if (logits.size(1) == 1) return labelled.sub(targets.values.to(logits.dtype())).square().sum();
  return labelled.log_softmax(1).gather(1, targets.values.to(at::kLong)).sum().neg();
}

at::Tensor distillation_loss(const at::Tensor& logits, const Targets& targets,
                             const at::Tensor& teacher_logits, const DistillConfig& config) {
  const bool is_number = logits.size(1) == 1;
  const double temperature = config.temperature;
  at::Tensor distance;
  if (is_number) {
    distance = logits.sub(teacher_logits).square().sum();
  } else {
    const at::Tensor teacher = teacher_logits.div(temperature).log_softmax(1);
    distance = teacher.exp().mul(teacher.sub(logits.div(temperature).log_softmax(1))).sum();
  }
  if (config.loss == DistillLoss::kKl) return distance;
  // Softening shrinks the gradient by the square of the temperature, which this undoes.
  const double weight = (1 - config.alpha) * (is_number ? 1 : temperature * temperature);
  return label_loss(logits, targets).mul(config.alpha).add(distance, weight);
}

}  // namespace nlptrain::tasks::classification
