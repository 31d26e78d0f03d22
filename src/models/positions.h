#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

/// Position encodings that several families have.
namespace nlptrain::models {

/// [positions, width], with sines in the even columns and cosines in the odd ones.
at::Tensor sinusoid_table(std::int64_t positions, std::int64_t width);

/// [head size / 2], rounded as in `transformers`.
at::Tensor plain_rotary_frequencies(double theta, std::int64_t head_size);

/// An InputError unless `model.heads` gives heads of an even size, whose halves can be paired.
void require_rotary_heads(std::int64_t heads, std::int64_t width);

}  // namespace nlptrain::models
