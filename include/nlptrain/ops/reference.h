#pragma once

#include "nlptrain/ops/ops.h"

/// The operations of ops.h composed of ATen calls: their definition, and their tests' oracle.
namespace nlptrain::ops::reference {

at::Tensor dropout(const at::Tensor& input, const Dropout& dropout);
at::Tensor embedding(const at::Tensor& table, const at::Tensor& ids);
at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias = {});
at::Tensor adapted_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                          const LowRank& term, const Dropout& dropout);
at::Tensor rotate(const at::Tensor& projected, const Rotation& rotation, std::int64_t heads);
at::Tensor activate(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                    kernels::Activation form = kernels::Activation::kGelu);
Normed add_norm(const Branch& branch, const Norm& norm);
at::Tensor self_attention(const at::Tensor& projected, const Attention& attention);
at::Tensor cross_attention(const at::Tensor& queries, const at::Tensor& keys_values,
                           const Attention& attention);
at::Tensor vocabulary_loss(const at::Tensor& hidden, const VocabularyLoss& loss);

}  // namespace nlptrain::ops::reference
