#include <algorithm>

#include "../autograd.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/gpu_launch.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

// The fastest products need aligned rows of logits, and few vocabularies have such a size.
constexpr std::int64_t kMultiple = 64;

at::Tensor rounded_and_padded(const at::Tensor& weight) {
  const std::int64_t classes = weight.size(0);
  const at::Tensor padded = weight.new_empty(
      {divide_rounding_up(classes, kMultiple) * kMultiple, weight.size(1)}, activation_type());
  padded.slice(0, 0, classes).copy_(weight);
  padded.slice(0, classes).zero_();
  return padded;
}

// The gradient has no padding, so its last few rows get a product of their own.
void add_weight_gradient(const at::Tensor& gradient, const at::Tensor& logits_grad,
                         const at::Tensor& hidden) {
  const std::int64_t classes = gradient.size(0);
  const std::int64_t aligned = classes / kMultiple * kMultiple;
  for (const auto& [begin, end] : {std::array<std::int64_t, 2>{0, aligned}, {aligned, classes}})
    add_exact_product(gradient.slice(0, begin, end), logits_grad.slice(1, begin, end).t(), hidden);
}

// Returns each row's loss. With a defined `hidden_grad`, fills that and adds the other gradients.
at::Tensor losses_by_chunks(const at::Tensor& hidden, const VocabularyLoss& loss,
                            const at::Tensor& hidden_grad) {
  constexpr std::int64_t kChunkRows = 4096;
  const std::int64_t rows = hidden.size(0);
  const std::int64_t classes = loss.weight.size(0);
  const std::int64_t chunk = loss.rows_per_chunk(kChunkRows);
  const at::Tensor weight = rounded_and_padded(loss.weight);

  const at::Tensor losses = hidden.new_empty({rows}, at::kFloat);

  for (std::int64_t first = 0; first < rows; first += chunk) {
    const std::int64_t count = std::min(chunk, rows - first);
    const at::Tensor part = hidden.narrow(0, first, count);
    const at::Tensor logits = product(part, weight.t());
    launch(kernels::gpu::CrossEntropy{.width = logits.size(1),
                                      .classes = classes,
                                      .logits = array_of(logits),
                                      .bias = array_of(loss.bias),
                                      .labels = pointer_to<std::int64_t>(loss.labels) + first,
                                      .smoothing = static_cast<float>(loss.smoothing),
                                      .with_gradient = hidden_grad.defined(),
                                      .gradient_scale = static_cast<float>(loss.scale),
                                      .loss_scale = pointer_to<float>(loss.loss_scale),
                                      .losses = pointer_to<float>(losses) + first},
           {count, classes});
    if (!hidden_grad.defined()) continue;
    hidden_grad.narrow(0, first, count).copy_(product(logits, weight));
    if (is_trained(loss.weight)) add_weight_gradient(gradient_of(loss.weight), logits, part);
    add_bias_gradient(loss.bias, logits);
  }
  return losses;
}

}  // namespace

at::Tensor vocabulary_loss(const at::Tensor& hidden, const VocabularyLoss& loss) {
  test_vocabulary_loss(loss);
  const at::Tensor operand = hidden.to(activation_type());
  const at::Tensor hidden_grad = at::GradMode::is_enabled() ? fresh_like(operand) : at::Tensor();
  const at::Tensor total = untracked([&] {
    return losses_by_chunks(operand, loss, hidden_grad)
        .sum(at::kDouble)
        .mul(loss.scale)
        .to(at::kFloat);
  });
  return with_backward({total}, {operand}, {loss.weight, loss.bias},
                       [hidden_grad, loss_scale = loss.loss_scale](const Tensors& grads) {
                         require_unscaled(grads[0], loss_scale);
                         return Tensors{hidden_grad};
                       })[0];
}

}  // namespace nlptrain::ops::gpu
