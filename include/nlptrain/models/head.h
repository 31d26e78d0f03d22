#pragma once

#include "nlptrain/models/transform.h"

namespace nlptrain::models {

/// What a `ClassifierSpec` describes.
class Head {
 public:
  Head(nn::Parameters& parameters, const ClassifierSpec& spec, std::int64_t width,
       std::int64_t outputs);

  /// [rows, outputs] in float32. `rows` has a token for each state, for dropout.
  at::Tensor operator()(at::Tensor states, const data::PackedPtr& rows) const;

  [[nodiscard]] std::int64_t flops(std::int64_t rows, bool input_has_gradient) const;

 private:
  bool is_relu_ = false;
  nn::DropoutSite input_dropout_;
  std::optional<nn::Linear> hidden_;
  std::optional<Transform> transform_;
  nn::DropoutSite hidden_dropout_;
  nn::Linear output_;
};

}  // namespace nlptrain::models
