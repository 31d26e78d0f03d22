#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "nlptrain/tasks/classification/config.h"

/// Losses summed over a batch. `logits` are [batch, outputs], and one output means a number.
namespace nlptrain::tasks::classification {

/// Cross-entropy or squared error. A row whose target is NaN adds nothing.
at::Tensor label_loss(const at::Tensor& logits, const std::vector<double>& targets);

/// The labels' loss mixed with the KL divergence from the teacher's softened distribution to the
/// student's, or for a number with the squared distance to the teacher's.
at::Tensor distillation_loss(const at::Tensor& logits, const std::vector<double>& targets,
                             const at::Tensor& teacher_logits, const DistillConfig& config);

}  // namespace nlptrain::tasks::classification
