#include "nlptrain/models/language_model.h"
#include "nlptrain/nn/scope.h"
#include "nlptrain/ops/products.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models {

LanguageModel::LanguageModel(nn::Parameters& parameters, std::shared_ptr<const Backbone> backbone)
    : backbone_(std::move(backbone)) {
  const nn::Scope head(parameters, "", parameters.base_role());
  const LanguageHeadSpec spec = backbone_->language_head();
  const Sizes sizes = backbone_->sizes();
  if (!spec.transform.dense.empty()) transform_.emplace(head, spec.transform, sizes.width);
  output_.weight = spec.weight.empty() ? backbone_->word_embeddings()
                                       : head.matrix(spec.weight, sizes.vocabulary, sizes.width);
  if (!spec.bias.empty()) output_.bias = head.zeros(spec.bias, sizes.vocabulary);
}

nn::Input LanguageModel::collate(const Tokens& tokens,
                                 const std::vector<std::int64_t>& rows) const {
  nn::Input input = backbone_->collate(tokens);
  if (std::ssize(rows) < tokens.sequences->tokens()) input.rows = ops::index_tensor(rows);
  return input;
}

at::Tensor LanguageModel::operator()(const nn::Input& input, nn::KvCache* cache) const {
  at::Tensor states = (*backbone_)(input, cache);
  if (!transform_) return states;
  const ops::Float32Head head;
  return (*transform_)(states);
}

std::int64_t LanguageModel::flops(std::int64_t tokens, std::int64_t predicted) const {
  return backbone_->stack().flops({tokens}) +
         (transform_ ? transform_->flops(predicted, true) : 0) + output_.flops(predicted, true);
}

}  // namespace nlptrain::models
