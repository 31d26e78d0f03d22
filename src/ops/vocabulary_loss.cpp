#include <algorithm>
#include <numeric>

#include "autograd.h"
#include "gpu/operations.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/parallel.h"
#include "nlptrain/kernels/cross_entropy.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/reference.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::ops {
namespace {

// Returns the summed loss. With a defined `hidden_grad`, fills that and adds the other gradients.
double loss_by_chunks(const at::Tensor& hidden, const VocabularyLoss& loss,
                      const at::Tensor& hidden_grad) {
  const std::int64_t rows = hidden.size(0);
  if (rows == 0) return 0;
  const std::int64_t classes = loss.weight.size(0);
  constexpr std::int64_t kChunkRows = 512;
  const std::int64_t chunk = loss.rows_per_chunk(kChunkRows);
  // A trained weight's copy for matmuls is kept elsewhere. A frozen one is converted only once
  // here.
  const at::Tensor weight = is_trained(loss.weight) ? loss.weight : as_operand(loss.weight);
  const at::Tensor workspace = hidden.new_empty({chunk, classes});
  const at::Tensor bias = loss.bias.defined() ? loss.bias : hidden.new_zeros({classes});
  const kernels::CrossEntropy op{floats_of(bias).data(), static_cast<float>(loss.smoothing),
                                 static_cast<float>(loss.scale)};
  const auto labels = loss.labels.accessor<std::int64_t, 1>();
  std::vector<float> losses(rows);

  for (std::int64_t first = 0; first < rows; first += chunk) {
    const std::int64_t count = std::min(chunk, rows - first);
    const at::Tensor part = as_operand(hidden.narrow(0, first, count));
    const at::Tensor logits = workspace.narrow(0, 0, count);
    store_product(logits, part, weight.t());
    const std::span<float> values = floats_of(logits);
    parallel_each(count, [&](std::int64_t row) {
      losses[first + row] = kernels::cross_entropy_in_place(
          op, values.subspan(row * classes, classes), labels[first + row]);
    });
    if (!hidden_grad.defined()) continue;
    const at::Tensor logits_grad = as_operand(logits);
    store_product(hidden_grad.narrow(0, first, count), logits_grad, weight);
    if (is_trained(loss.weight)) add_product(gradient_of(loss.weight), logits_grad.t(), part);
    if (is_trained(loss.bias)) gradient_of(loss.bias).add_(logits.sum(0));
  }
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

}  // namespace

std::int64_t VocabularyLoss::rows_per_chunk(std::int64_t usual_limit) const {
  const std::int64_t rows = std::max<std::int64_t>(labels.size(0), 1);
  return divide_rounding_up(rows, divide_rounding_up(rows, chunk_rows.value_or(usual_limit)));
}

at::Tensor vocabulary_loss(const at::Tensor& hidden, const VocabularyLoss& loss) {
  // Labels on a GPU cannot be read without waiting for it.
  const at::Tensor& labels = loss.labels;
  if (labels.size(0) != hidden.size(0) ||
      (labels.is_cpu() && !labels.clamp(0, loss.weight.size(0) - 1).equal(labels))) {
    throw Error("expected {} labels below {}", hidden.size(0), loss.weight.size(0));
  }
  const Float32Head head;
  if (!hidden.is_cpu()) return gpu::vocabulary_loss(hidden, loss);
  if (!is_fusable(hidden)) return reference::vocabulary_loss(hidden, loss);
  const at::Tensor hidden_grad =
      at::GradMode::is_enabled() ? hidden.new_empty(hidden.sizes()) : at::Tensor();
  const double total = untracked([&] { return loss_by_chunks(hidden, loss, hidden_grad); });
  return with_backward({hidden.new_full({}, total * loss.scale)}, {hidden},
                       {loss.weight, loss.bias}, [hidden_grad](const Tensors& grads) {
                         require_unscaled(grads[0], {});
                         return Tensors{hidden_grad};
                       })[0];
}

}  // namespace nlptrain::ops
