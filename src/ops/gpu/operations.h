#pragma once

#include "nlptrain/ops/ops.h"

/// The operations of ops.h on a GPU. They take tensors of any precision, and give activations in
/// the precision of the products. Residual sums, losses and parameters' gradients are float32.
namespace nlptrain::ops::gpu {

at::Tensor dropout(const at::Tensor& input, const Dropout& dropout);
at::Tensor linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias);
at::Tensor activate(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                    kernels::Activation form);
Normed add_norm(const Branch& branch, const Norm& norm);
at::Tensor vocabulary_loss(const at::Tensor& hidden, const VocabularyLoss& loss);

enum class AttentionMethod : std::uint8_t { kFlash, kShort, kPadded };

/// In the one or two `matrices`, queries, keys and values lie side by side.
at::Tensor attend(std::vector<at::Tensor> matrices, const Attention& attention);

/// `attend` by a method that suits.
at::Tensor attend_by(AttentionMethod method, std::vector<at::Tensor> matrices,
                     const Attention& attention);

/// Self-attention with a bias in one kernel, without padding and with the CPU's dropout masks.
bool suits_short_attention(const Attention& attention);
at::Tensor short_attention(const at::Tensor& projected, const Attention& attention);

/// `attend` by batched matmuls on padded sequences, with the CPU's dropout masks and any bias. The
/// matrices are dense.
at::Tensor padded_attention(const std::vector<at::Tensor>& matrices, const Attention& attention);

/// Adds the sums of the columns, but for any past the end of `bias`, to its gradient if it has one.
void add_bias_gradient(const at::Tensor& bias, const at::Tensor& output_grad);

/// left times right, plus an optional bias in each row, all of one type. It keeps no history.
at::Tensor product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias = {});

/// Adds left times right to a float32 gradient, without rounding the product to 16 bits.
void add_exact_product(const at::Tensor& gradient, const at::Tensor& left, const at::Tensor& right);

void test_dropout(const at::Tensor& input);
void test_linear(const at::Tensor& weight, const at::Tensor& bias);
void test_low_rank(const LowRank& term);
void test_rotate(const at::Tensor& projected, const Rotation& rotation, std::int64_t heads);
void test_activate(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                   kernels::Activation form);
void test_add_norm(const Branch& branch, const Norm& norm);
void test_attention(const Attention& attention, bool is_self, AttentionMethod method);
void test_vocabulary_loss(const VocabularyLoss& loss);

}  // namespace nlptrain::ops::gpu
