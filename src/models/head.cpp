#include "nlptrain/models/head.h"

#include "nlptrain/ops/products.h"

namespace nlptrain::models {

Head::Head(nn::Parameters& parameters, const ClassifierSpec& spec, std::int64_t width,
           std::int64_t outputs)
    : is_relu_(spec.is_relu) {
  const nn::Scope head(parameters, "", {});
  input_dropout_ = head.dropout("head.input", spec.input_dropout);
  if (!spec.hidden.empty()) hidden_ = head.linear({spec.hidden}, width, width);
  if (!spec.transform.dense.empty()) transform_.emplace(head, spec.transform, width);
  hidden_dropout_ = head.dropout("head.hidden", spec.hidden_dropout);
  output_ = head.with_deviation(spec.output_deviation)
                .joint({{spec.output, outputs}}, width, spec.has_bias);
}

at::Tensor Head::operator()(at::Tensor states, const data::PackedPtr& rows) const {
  const ops::Float32Head head;
  states = ops::dropout(states, input_dropout_.on(rows));
  if (hidden_) states = is_relu_ ? (*hidden_)(states).relu() : (*hidden_)(states).tanh();
  if (transform_) states = (*transform_)(states);
  return output_(ops::dropout(states, hidden_dropout_.on(rows))).to(at::kFloat);
}

std::int64_t Head::flops(std::int64_t rows, bool input_has_gradient) const {
  return (hidden_ ? hidden_->flops(rows, input_has_gradient) : 0) +
         (transform_ ? transform_->flops(rows, input_has_gradient) : 0) +
         output_.flops(rows, hidden_ || transform_ || input_has_gradient);
}

}  // namespace nlptrain::models
