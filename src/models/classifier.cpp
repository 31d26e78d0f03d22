#include "nlptrain/models/classifier.h"
#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/products.h"

namespace nlptrain::models {

Classifier::Classifier(nn::Parameters& parameters, std::shared_ptr<const Backbone> backbone,
                       std::int64_t outputs, std::optional<std::int64_t> padding)
    : backbone_(std::move(backbone)), padding_(padding) {
  const nn::Scope head(parameters, "", {});
  const ClassifierSpec spec = backbone_->classifier();
  const std::int64_t width = backbone_->sizes().width;
  is_relu_ = spec.is_relu;
  input_dropout_ = head.dropout("head.input", spec.input_dropout);
  if (!spec.hidden.empty()) hidden_ = head.linear({spec.hidden}, width, width);
  hidden_dropout_ = head.dropout("head.hidden", spec.hidden_dropout);
  output_ = spec.has_bias ? head.linear({spec.output}, width, outputs)
                          : head.projection({spec.output}, width, outputs);
}

nn::Input Classifier::collate(const Tokens& tokens) const {
  const data::Packed& batch = *tokens.sequences;
  std::vector<std::int64_t> positions(batch.sequences());
  for (std::int64_t s = 0; s < batch.sequences(); ++s)
    positions[s] = backbone_->pooled_position(
        std::span(batch.ids).subspan(batch.offsets[s], batch.length(s)), padding_);
  nn::Input input = backbone_->collate(tokens);
  input.pool(positions);
  return input;
}

at::Tensor Classifier::operator()(const nn::Input& input) const {
  at::Tensor states = (*backbone_)(input);
  const ops::Float32Head head;
  states = ops::dropout(states, input_dropout_.on(input.pooled));
  if (hidden_) {
    states = (*hidden_)(states);
    states =
        ops::dropout(is_relu_ ? states.relu() : states.tanh(), hidden_dropout_.on(input.pooled));
  }
  return output_(states).to(at::kFloat);
}

std::int64_t Classifier::flops(std::int64_t tokens) const {
  const nn::LayerStack& stack = backbone_->stack();
  return stack.flops({.tokens = tokens, .is_pooled = true}) +
         (hidden_ ? hidden_->flops(1, stack.is_trained()) : 0) +
         output_.flops(1, hidden_ || stack.is_trained());
}

}  // namespace nlptrain::models
