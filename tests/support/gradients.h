#pragma once

#include <ATen/Context.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/randn.h>

#include <functional>
#include <vector>

#include "nlptrain/ops/backward.h"

namespace nlptrain::testing {

using Tensors = std::vector<at::Tensor>;
using Shapes = std::vector<std::vector<std::int64_t>>;
using Operation = std::function<Tensors(const Tensors&)>;

/// The outputs for random inputs, then the gradients of a random weighting of them. Gradients start
/// at one, to show that they are added to. The random numbers are exact in the type `exact_in`.
inline Tensors outputs_and_gradients(const Operation& operation, const Shapes& shapes,
                                     const at::TensorOptions& options,
                                     at::ScalarType exact_in = at::kFloat) {
  at::manual_seed(1);
  const auto draw = [&](at::IntArrayRef shape) {
    return at::randn(shape).to(exact_in).to(options);
  };
  Tensors inputs;
  for (const auto& shape : shapes) {
    inputs.push_back(draw(shape).requires_grad_(true));
    inputs.back().mutable_grad() = at::ones(shape, options);
  }
  Tensors results = operation(inputs);
  at::Tensor total = at::ones({}, options);
  for (const at::Tensor& output : results)
    total = total.add(output.dim() == 0 ? output : output.mul(draw(output.sizes())).sum());
  ops::backward(total);
  for (const at::Tensor& input : inputs) results.push_back(input.grad());
  return results;
}

}  // namespace nlptrain::testing
