#pragma once

#include <ATen/core/Tensor.h>
#include <functional>

namespace nlptrain::ops {

/// Follows which gradients a backward pass has yet to write.
class GradientListener {
 public:
  GradientListener() = default;
  GradientListener(const GradientListener&) = delete;
  GradientListener& operator=(const GradientListener&) = delete;
  virtual ~GradientListener() = default;

  /// Called for each parameter that the pass will reach, before it starts.
  virtual void expect(const at::Tensor& gradient) = 0;
  /// Called for each of those, once all work on its gradient has been queued.
  virtual void complete(const at::Tensor& gradient) = 0;
};

/// `tensor`, with a history that calls `work` when the backward pass comes to it: after all that
/// was computed later than this call, and before all that was computed earlier.
at::Tensor before_backward(const at::Tensor& tensor, std::function<void()> work);

/// Runs the backward pass of `loss` times `loss_scale`, which is optional. It stays on the calling
/// thread, so the listener may communicate.
void backward(const at::Tensor& loss, const at::Tensor& loss_scale = {},
              GradientListener* listener = nullptr);

}  // namespace nlptrain::ops
