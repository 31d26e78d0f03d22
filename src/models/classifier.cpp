#include "nlptrain/models/classifier.h"
#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/products.h"

namespace nlptrain::models {

Classifier::Classifier(nn::Parameters& parameters, std::shared_ptr<const Pooler> backbone,
                       std::int64_t outputs, std::optional<std::int64_t> padding)
    : backbone_(std::move(backbone)), padding_(padding) {
  const nn::Scope head(parameters, "", {});
  const ClassifierSpec spec = backbone_->classifier();
  const std::int64_t width = backbone_->sizes().width;
  is_relu_ = spec.is_relu;
  input_dropout_ = head.dropout("head.input", spec.input_dropout);
  if (!spec.hidden.empty()) hidden_ = head.linear({spec.hidden}, width, width);
  if (!spec.transform.dense.empty()) transform_.emplace(head, spec.transform, width);
  hidden_dropout_ = head.dropout("head.hidden", spec.hidden_dropout);
  output_ = head.with_deviation(spec.output_deviation)
                .joint({{spec.output, outputs}}, width, spec.has_bias);
}

nn::Input Classifier::collate(const Tokens& tokens) const {
  return backbone_->collate_to_pool(tokens, padding_);
}

at::Tensor Classifier::operator()(const nn::Input& input) const {
  at::Tensor states = backbone_->pool(input);
  const ops::Float32Head head;
  states = ops::dropout(states, input_dropout_.on(input.pooled));
  if (hidden_) states = is_relu_ ? (*hidden_)(states).relu() : (*hidden_)(states).tanh();
  if (transform_) states = (*transform_)(states);
  return output_(ops::dropout(states, hidden_dropout_.on(input.pooled))).to(at::kFloat);
}

std::int64_t Classifier::flops(std::int64_t tokens) const {
  const bool is_trained = backbone_->is_trained();
  return backbone_->pooling_flops(tokens) + (hidden_ ? hidden_->flops(1, is_trained) : 0) +
         (transform_ ? transform_->flops(1, is_trained) : 0) +
         output_.flops(1, hidden_ || transform_ || is_trained);
}

}  // namespace nlptrain::models
