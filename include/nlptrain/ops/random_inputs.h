#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "nlptrain/data/packed.h"

/// Runs an operation on made-up inputs, to compare one implementation with another.
namespace nlptrain::ops {

using Tensors = std::vector<at::Tensor>;
using Shapes = std::vector<std::vector<std::int64_t>>;
using Operation = std::function<Tensors(const Tensors&)>;

/// The outputs for random inputs. If gradients are being recorded, then also the inputs' gradients
/// of a random weighting of those. Gradients start at one, to show that they are added to. The
/// random numbers are the same in every call, and exact in the type `exact_in`.
Tensors outputs_and_gradients(const Operation& operation, const Shapes& shapes,
                              const at::TensorOptions& options,
                              at::ScalarType exact_in = at::kFloat);

/// A training batch with sequences of these lengths.
data::PackedPtr batch_of(const std::vector<std::int64_t>& lengths);

}  // namespace nlptrain::ops
