#pragma once

#include <cstdint>
#include "nlptrain/ops/ops.h"
#include "nlptrain/ops/shortlist.h"

namespace nlptrain::nn {

/// A place in a model that has dropout.
struct DropoutSite {
  float rate = 0;
  RandomKey key;

  [[nodiscard]] ops::Dropout on(const data::PackedPtr& batch) const { return {rate, key, batch}; }
};

class Parameters;

/// Which layer of which model a projection belongs to.
struct LayerPlace {
  const Parameters* parameters = nullptr;
  std::size_t number = 0;
};

/// A projection. Every weight matrix but an embedding table is applied through one of these.
struct Linear {
  at::Tensor weight;     ///< [outputs, inputs]
  at::Tensor bias;       ///< Optional.
  ops::LowRank adapter;  ///< Without blocks if there is none.
  DropoutSite adapter_dropout;
  LayerPlace place;

  /// `batch` is for the adapter's dropout.
  at::Tensor operator()(const at::Tensor& input, const data::PackedPtr& batch = {}) const {
    return apply(input, bias, batch);
  }

  /// With the activation and its dropout, into which the bias is fused. It must have no gate.
  [[nodiscard]] at::Tensor activated(const at::Tensor& input, kernels::Activation form,
                                     const ops::Dropout& dropout = {}) const {
    return ops::activate(apply(input, {}, dropout.batch()), bias, dropout, form);
  }

  /// As the end of a sublayer. The bias is left for the fused norm to add.
  [[nodiscard]] ops::Branch branch(const at::Tensor& input, const at::Tensor& residual,
                                   const ops::Dropout& dropout) const {
    return {apply(input, {}, dropout.batch()), bias, residual, dropout};
  }

  /// As a model's output layer.
  [[nodiscard]] at::Tensor logits(const at::Tensor& input) const {
    return ops::logits(input, weight, bias);
  }

  /// As a model's output layer, left for a search to work out.
  [[nodiscard]] ops::Logits pending_logits(const at::Tensor& input) const {
    return {input, weight, bias};
  }

  /// As a model's output layer, fused with its loss.
  [[nodiscard]] at::Tensor cross_entropy(const at::Tensor& input, ops::VocabularyLoss loss) const {
    loss.weight = weight;
    loss.bias = bias;
    return ops::vocabulary_loss(input, loss);
  }

  [[nodiscard]] bool is_adapted() const { return !adapter.blocks.empty(); }

  /// Of a training step: one matmul forward, and one for each operand that needs a gradient.
  [[nodiscard]] std::int64_t flops(std::int64_t rows, bool input_has_gradient) const {
    const int for_input = input_has_gradient ? 1 : 0;
    std::int64_t per_row = weight.numel() * (1 + (weight.requires_grad() ? 1 : 0) + for_input);
    if (is_adapted()) per_row += adapter.down.numel() * (2 + for_input);
    for (const ops::LowRank::Block& block : adapter.blocks) per_row += 3 * block.up.numel();
    return 2 * rows * per_row;
  }

 private:
  [[nodiscard]] at::Tensor apply(const at::Tensor& input, const at::Tensor& added,
                                 const data::PackedPtr& batch) const {
    return is_adapted()
               ? ops::adapted_linear(input, weight, added, adapter, adapter_dropout.on(batch))
               : ops::linear(input, weight, added);
  }
};

}  // namespace nlptrain::nn
