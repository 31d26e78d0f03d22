#pragma once

#include <cstdint>

#include "nlptrain/kernels/dropout.h"

namespace nlptrain::kernels {

enum class Activation : std::uint8_t {
  kGelu,      ///< By the error function, as in BERT.
  kTanhGelu,  ///< GPT-2's approximation.
  kRelu,
  kGatedGelu,  ///< `kTanhGelu` of a row's first half, times its second half. It takes no bias.
  kGatedSilu,  ///< Likewise with SiLU: SwiGLU.
};

constexpr std::int64_t inputs_per_output(Activation form) {
  return form == Activation::kGatedGelu || form == Activation::kGatedSilu ? 2 : 1;
}

/// dropout(form(input + bias)). The width of the `Rows` is the output's.
struct Activate {
  const float* input = nullptr;
  const float* bias = nullptr;  ///< Optional.
  Dropout dropout;
  Activation form = Activation::kGelu;
};

void activate_forward(const Rows& rows, const Activate& op, float* output);

/// Writes `input_grad`, and given a bias adds its column sums to `bias_grad`.
void activate_backward(const Rows& rows, const Activate& op, const float* output_grad,
                       float* input_grad, float* bias_grad);

}  // namespace nlptrain::kernels
