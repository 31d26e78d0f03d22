#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "config.h"
#include "labels.h"

/// Losses summed over a batch, whose logits are [batch, outputs].
namespace nlptrain::tasks::classification {

struct Targets {
  at::Tensor rows;  ///< Those of the batch that have a label.
  /// [rows, 1] for a class or a number, and [rows, outputs] for lists.
  at::Tensor values;
};

/// How training departs from the plain loss.
struct LossShaping {
  double smoothing = 0;
  /// [outputs] on the device; undefined for none. Of several labels, they weigh the positives.
  at::Tensor class_weights;
};

/// Cross-entropy, or the mean over the outputs of binary cross-entropy or of squared error.
at::Tensor label_loss(const at::Tensor& logits, const Targets& targets, const Labels& labels,
                      const LossShaping& shaping = {});

/// `own_loss`, that of the labels, mixed with the KL divergence from the teacher's softened
/// distributions to the student's, or for numbers with the squared distance to the teacher's.
at::Tensor distillation_loss(const at::Tensor& logits, const at::Tensor& own_loss,
                             const at::Tensor& teacher_logits, const Labels& labels,
                             const DistillConfig& config);

/// The weights that `train.class_weights` asks for, on the host. `counts` has the training examples
/// of each class, out of `examples`.
at::Tensor class_weights(const Json& asked, const Labels& labels,
                         const std::vector<std::int64_t>& counts, std::int64_t examples);

}  // namespace nlptrain::tasks::classification
