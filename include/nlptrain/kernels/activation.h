#pragma once

#include <cstdint>

#include "nlptrain/kernels/dropout.h"

namespace nlptrain::kernels {

enum class Activation : std::uint8_t {
  kGelu,      ///< By the error function, as in BERT.
  kTanhGelu,  ///< GPT-2's approximation.
  kRelu,
  kSilu,
  /// The above of a row's first half, times its second half: GeGLU and SwiGLU. They take no bias.
  kGatedGelu,
  kGatedTanhGelu,
  kGatedSilu,
};

/// What a gated form applies to its first half; any other form itself.
constexpr Activation ungated(Activation form) {
  if (form == Activation::kGatedGelu) return Activation::kGelu;
  if (form == Activation::kGatedTanhGelu) return Activation::kTanhGelu;
  return form == Activation::kGatedSilu ? Activation::kSilu : form;
}

constexpr std::int64_t inputs_per_output(Activation form) {
  return form == ungated(form) ? 1 : 2;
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
