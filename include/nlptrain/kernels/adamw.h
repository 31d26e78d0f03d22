#pragma once

#include <cstdint>
#include <span>

namespace nlptrain::kernels {

/// One update of `torch.optim.AdamW`.
struct AdamWStep {
  double learning_rate = 0;
  double weight_decay = 0;
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 0;
  double gradient_scale = 1;  ///< Clipping.
  std::int64_t number = 1;    ///< Of this update, from 1.
};

struct AdamWArrays {
  float* values = nullptr;
  const float* gradients = nullptr;
  float* first_moments = nullptr;
  float* second_moments = nullptr;
  std::int64_t size = 0;
};

void adamw_update(const AdamWStep& step, const AdamWArrays& arrays);

/// Accumulates in single precision, so pass blocks of some thousands and add the results.
double sum_of_squares(std::span<const float> values);

}  // namespace nlptrain::kernels
