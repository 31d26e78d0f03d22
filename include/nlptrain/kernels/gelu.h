#pragma once

#include <cstdint>

#include "nlptrain/kernels/dropout.h"

namespace nlptrain::kernels {

enum class Gelu : std::uint8_t {
  kExact,  ///< By the error function, as in BERT.
  kTanh,   ///< GPT-2's approximation.
};

/// dropout(gelu(input + bias))
struct BiasGelu {
  const float* input = nullptr;
  const float* bias = nullptr;
  Dropout dropout;
  Gelu form = Gelu::kExact;
};

void bias_gelu_forward(const Rows& rows, const BiasGelu& op, float* output);

/// Writes `input_grad`, and adds its column sums to `bias_grad`.
void bias_gelu_backward(const Rows& rows, const BiasGelu& op, const float* output_grad,
                        float* input_grad, float* bias_grad);

}  // namespace nlptrain::kernels
