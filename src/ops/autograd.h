#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/grad_mode.h>

#include <functional>
#include <vector>

/// Joins hand-written backward passes to LibTorch's autograd. Its headers are slow to compile, so
/// only autograd.cpp and graph.cpp include them.
namespace nlptrain::ops {

using Tensors = std::vector<at::Tensor>;

/// From the outputs' gradients, which are undefined for unused outputs, to the inputs'.
using Backward = std::function<Tensors(const Tensors&)>;

/// Whether the CPU kernels can serve this tensor.
inline bool is_fusable(const at::Tensor& tensor) {
  return tensor.is_cpu() && tensor.scalar_type() == at::kFloat;
}

/// Returns `outputs` with `backward` as their history. That gives one gradient per input, and sees
/// to those of `parameters` itself. Either list may hold undefined tensors. `backward` may capture
/// `outputs`, and is released once it has run.
Tensors with_backward(const Tensors& outputs, const Tensors& inputs, const Tensors& parameters,
                      Backward backward);

/// `work(inputs)`, which keeps only the inputs and runs `work` again in the backward pass. So
/// `work` must own what it captures, and any tensor with history must reach it as an input.
Tensors with_recomputation(const std::function<Tensors(const Tensors&)>& work,
                           const Tensors& inputs);

/// For a loss whose gradients were worked out in the forward pass, with this optional loss scale:
/// an Error unless `gradient` is what the backward pass began with.
void require_unscaled(const at::Tensor& gradient, const at::Tensor& loss_scale);

inline bool is_trained(const at::Tensor& parameter) {
  return parameter.defined() && parameter.requires_grad();
}

/// Where to add a trained parameter's gradient.
at::Tensor gradient_of(const at::Tensor& parameter);

/// Does nothing for a parameter that is absent or frozen.
void add_gradient(const at::Tensor& parameter, const at::Tensor& gradient);

/// Likewise for several, whose gradients are the rows of a matrix.
void add_gradients(const Tensors& parameters, const at::Tensor& rows);

/// Contiguous, or undefined if `tensor` is.
inline at::Tensor dense(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.contiguous() : tensor;
}

inline at::Tensor fresh_like(const at::Tensor& tensor) {
  return tensor.new_empty(tensor.sizes());
}

/// Runs `work` without recording history.
template <class Work>
auto untracked(const Work& work) {
  const at::NoGradGuard guard;
  return work();
}

}  // namespace nlptrain::ops
