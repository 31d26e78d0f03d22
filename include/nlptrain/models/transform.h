#pragma once

#include "nlptrain/models/model.h"

namespace nlptrain::models {

/// What a `TransformSpec` describes.
class Transform {
 public:
  Transform(const nn::Scope& head, const TransformSpec& spec, std::int64_t width)
      : dense_(head.joint({{spec.dense, width}}, width, spec.has_bias)),
        norm_(head.norm(spec.norm, width, spec.norm_epsilon, spec.has_shift)),
        activation_(spec.activation) {}

  at::Tensor operator()(const at::Tensor& states) const {
    return ops::add_norm({.input = dense_.activated(states, activation_)}, norm_).normed;
  }

  [[nodiscard]] std::int64_t flops(std::int64_t rows, bool input_has_gradient) const {
    return dense_.flops(rows, input_has_gradient);
  }

 private:
  nn::Linear dense_;
  ops::Norm norm_;
  kernels::Activation activation_;
};

}  // namespace nlptrain::models
