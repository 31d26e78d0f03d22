#pragma once

#include <cstdint>
#include "nlptrain/ops/ops.h"

namespace nlptrain::nn {

/// A projection. Every weight matrix but an embedding table is applied through one of these.
struct Linear {
  at::Tensor weight;  ///< [outputs, inputs]
  at::Tensor bias;    ///< Optional.

  at::Tensor operator()(const at::Tensor& input) const { return ops::linear(input, weight, bias); }

  /// With the activation and its dropout, into which the bias is fused.
  [[nodiscard]] at::Tensor activated(const at::Tensor& input, kernels::Activation form,
                                     const ops::Dropout& dropout = {}) const {
    return ops::activate(without_bias(input), bias, dropout, form);
  }

  /// As the end of a sublayer. The bias is left for the fused norm to add.
  [[nodiscard]] ops::Branch branch(const at::Tensor& input, const at::Tensor& residual,
                                   ops::Dropout dropout) const {
    return {without_bias(input), bias, residual, std::move(dropout)};
  }

  /// As a model's output layer.
  [[nodiscard]] at::Tensor logits(const at::Tensor& input) const {
    return ops::logits(input, weight, bias);
  }

  /// As a model's output layer, fused with its loss.
  [[nodiscard]] at::Tensor cross_entropy(const at::Tensor& input, ops::VocabularyLoss loss) const {
    loss.weight = weight;
    loss.bias = bias;
    return ops::vocabulary_loss(input, loss);
  }

  /// Of a training step: one matmul forward, and one for each operand that needs a gradient.
  [[nodiscard]] std::int64_t flops(std::int64_t rows, bool input_has_gradient) const {
    const int matmuls = 1 + (weight.requires_grad() ? 1 : 0) + (input_has_gradient ? 1 : 0);
    return 2 * rows * weight.numel() * matmuls;
  }

 private:
  [[nodiscard]] at::Tensor without_bias(const at::Tensor& input) const {
    return ops::linear(input, weight);
  }
};

/// A place in a model that has dropout.
struct DropoutSite {
  float rate = 0;
  RandomKey key;

  [[nodiscard]] ops::Dropout on(const data::PackedPtr& batch) const { return {rate, key, batch}; }
};

}  // namespace nlptrain::nn
