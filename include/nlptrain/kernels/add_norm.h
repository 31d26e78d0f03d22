#pragma once

#include "nlptrain/kernels/dropout.h"

namespace nlptrain::kernels {

/// sum = residual + dropout(input + bias); normed = layer_norm(sum) * gain + shift.
struct AddNormForward {
  const float* input = nullptr;
  const float* bias = nullptr;      ///< Optional.
  const float* residual = nullptr;  ///< Optional.
  const float* gain = nullptr;
  const float* shift = nullptr;  ///< Optional.
  float epsilon = 0;
  bool centres = true;  ///< If not, the mean is taken to be 0, which gives the RMS norm.
  Dropout dropout;

  float* sum = nullptr;
  float* normed = nullptr;
  float* statistics = nullptr;  ///< Per row: the mean, and 1 / standard deviation.
};

struct AddNormBackward {
  const float* sum = nullptr;
  const float* statistics = nullptr;
  const float* gain = nullptr;
  const float* normed_grad = nullptr;
  const float* sum_grad = nullptr;  ///< Optional: from uses of `sum` other than the norm.
  bool centres = true;
  Dropout dropout;

  float* residual_grad = nullptr;
  float* input_grad = nullptr;  ///< May be `residual_grad` when there is no dropout.
};

void add_norm_forward(const Rows& rows, const AddNormForward& op);

/// Adds the gradients of gain, shift and bias, in that order, to the 3 rows of `parameter_grads`.
void add_norm_backward(const Rows& rows, const AddNormBackward& op, float* parameter_grads);

}  // namespace nlptrain::kernels
