#pragma once

#include "nlptrain/ops/ops.h"

/// Each takes an operation's arguments, and tests their variant of it if that is yet to be done.
namespace nlptrain::ops::gpu {

void test_dropout(const at::Tensor& input);
void test_linear(const at::Tensor& weight, const at::Tensor& bias);
void test_low_rank(const LowRank& term);
void test_rotate(const at::Tensor& projected, const Rotation& rotation, std::int64_t heads);
void test_activate(const at::Tensor& input, const at::Tensor& bias, const Dropout& dropout,
                   kernels::Activation form);
void test_add_norm(const Branch& branch, const Norm& norm);
void test_attention(const Attention& attention, bool is_self, bool is_flash);
void test_vocabulary_loss(const VocabularyLoss& loss);

}  // namespace nlptrain::ops::gpu
