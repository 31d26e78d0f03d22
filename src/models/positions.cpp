#include "positions.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/pow.h>

#include <cmath>

#include "nlptrain/core/error.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models {

at::Tensor sinusoid_table(std::int64_t positions, std::int64_t width) {
  constexpr double kLongestWavelength = 10000;
  const at::Tensor table = at::empty({positions, width}, at::kFloat);
  const std::span<float> values = ops::floats_of(table);
  for (std::int64_t column = 0; column < width; ++column) {
    const double frequency = std::pow(
        kLongestWavelength, -static_cast<double>(column - column % 2) / static_cast<double>(width));
    for (std::int64_t position = 0; position < positions; ++position) {
      const double angle = static_cast<double>(position) * frequency;
      values[position * width + column] =
          static_cast<float>(column % 2 == 0 ? std::sin(angle) : std::cos(angle));
    }
  }
  return table;
}

at::Tensor plain_rotary_frequencies(double theta, std::int64_t head_size) {
  return at::pow(theta, at::arange(0, head_size, 2, at::kFloat).div(head_size)).reciprocal();
}

void require_rotary_heads(std::int64_t heads, std::int64_t width) {
  if (width % (2 * heads) != 0)
    throw InputError("model.heads: {} must divide the width, {}, into heads of an even size", heads,
                     width);
}

}  // namespace nlptrain::models
