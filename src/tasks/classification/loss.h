#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "config.h"

/// Losses summed over a batch. `logits` are [batch, outputs], and one output means a number.
namespace nlptrain::tasks::classification {

struct Targets {
  at::Tensor rows;    ///< Those of the batch that have a label.
  at::Tensor values;  ///< [rows, 1]

  /// On the host, from one value for each row, which is NaN for no label.
  static Targets of(const std::vector<double>& values);
};

/// Cross-entropy or squared error.
at::Tensor label_loss(const at::Tensor& logits, const Targets& targets);

/// The labels' loss mixed with the KL divergence from the teacher's softened distribution to the
/// student's, or for a number with the squared distance to the teacher's.
at::Tensor distillation_loss(const at::Tensor& logits, const Targets& targets,
                             const at::Tensor& teacher_logits, const DistillConfig& config);

}  // namespace nlptrain::tasks::classification
