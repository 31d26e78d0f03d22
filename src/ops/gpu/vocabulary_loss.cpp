#include <algorithm>

#include "../autograd.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/ops/gpu_launch.h"
#include "nlptrain/ops/tensors.h"
#include "operations.h"

namespace nlptrain::ops::gpu {
namespace {

// Tensor cores need aligned rows of logits, and few vocabularies have such a size.
at::Tensor rounded_and_padded(const at::Tensor& weight) {
  constexpr std::int64_t kMultiple = 64;
  const std::int64_t classes = weight.size(0);
  const at::Tensor padded = weight.new_empty(
      {divide_rounding_up(classes, kMultiple) * kMultiple, weight.size(1)}, activation_type());
  padded.slice(0, 0, classes).copy_(weight);
  padded.slice(0, classes).zero_();
  return padded;
}

// Returns each row's loss. With a defined `hidden_grad`, fills that and adds the other gradients.
at::Tensor losses_by_chunks(const at::Tensor& hidden, const VocabularyLoss& loss,
                            const at::Tensor& hidden_grad) {
  constexpr std::int64_t kChunkRows = 4096;
  const std::int64_t rows = hidden.size(0);
  const std::int64_t classes = loss.weight.size(0);
  const std::int64_t chunk = loss.rows_per_chunk(kChunkRows);
  const at::Tensor weight = rounded_and_padded(loss.weight);
  const at::Tensor labels = index_tensor(loss.labels, hidden);
  const at::Tensor losses = hidden.new_empty({rows}, at::kFloat);

  for (std::int64_t first = 0; first < rows; first += chunk) {
    const std::int64_t count = std::min(chunk, rows - first);
    const at::Tensor part = hidden.narrow(0, first, count);
    const at::Tensor logits = part.mm(weight.t());
    launch(kernels::gpu::CrossEntropy{.width = logits.size(1),
                                      .classes = classes,
                                      .logits = array_of(logits),
                                      .bias = array_of(loss.bias),
                                      .labels = pointer_to<std::int64_t>(labels) + first,
                                      .smoothing = static_cast<float>(loss.smoothing),
                                      .with_gradient = hidden_grad.defined(),
                                      .gradient_scale = static_cast<float>(loss.scale),
                                      .loss_scale = pointer_to<float>(loss.loss_scale),
                                      .losses = pointer_to<float>(losses) + first},
           {count, classes});
    if (!hidden_grad.defined()) continue;
    hidden_grad.narrow(0, first, count).copy_(logits.mm(weight));
    const at::Tensor logits_grad = logits.narrow(1, 0, classes);
    if (is_trained(loss.weight)) add_exact_product(gradient_of(loss.weight), logits_grad.t(), part);
    if (is_trained(loss.bias))
      add_gradient(loss.bias, logits.sum(0, /*keepdim=*/false, at::kFloat).narrow(0, 0, classes));
  }
  return losses;
}

}  // namespace

at::Tensor vocabulary_loss(const at::Tensor& hidden, const VocabularyLoss& loss) {
  const at::Tensor operand = hidden.to(activation_type());
  const at::Tensor hidden_grad = at::GradMode::is_enabled() ? fresh_like(operand) : at::Tensor();
  const at::Tensor total = untracked([&] {
    return losses_by_chunks(operand, loss, hidden_grad)
        .sum(at::kDouble)
        .mul(loss.scale)
        .to(at::kFloat);
  });
  return with_backward({total}, {operand}, {loss.weight, loss.bias},
                       [hidden_grad](const Tensors& /*grads*/) { return Tensors{hidden_grad}; })[0];
}

}  // namespace nlptrain::ops::gpu
