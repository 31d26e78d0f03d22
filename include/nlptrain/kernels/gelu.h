#pragma once

#include "nlptrain/kernels/dropout.h"

namespace nlptrain::kernels {

/// dropout(gelu(input + bias)), with the exact (error function) GELU.
struct BiasGelu {
  const float* input = nullptr;
  const float* bias = nullptr;
  Dropout dropout;
};

void bias_gelu_forward(const Rows& rows, const BiasGelu& op, float* output);

/// Writes `input_grad`, and adds its column sums to `bias_grad`.
void bias_gelu_backward(const Rows& rows, const BiasGelu& op, const float* output_grad,
                        float* input_grad, float* bias_grad);

}  // namespace nlptrain::kernels
