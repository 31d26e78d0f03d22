#include "nlptrain/models/classifier.h"

#include "nlptrain/ops/products.h"

namespace nlptrain::models {

Classifier::HeadNames Classifier::head_names(BertFamily family) {
  if (family == BertFamily::kDistilBert) return {"pre_classifier", "classifier"};
  if (family == BertFamily::kRoberta) return {"classifier.dense", "classifier.out_proj"};
  return {"bert.pooler.dense", "classifier"};
}

Classifier::Classifier(nn::Parameters& parameters, const BertConfig& config, std::int64_t outputs,
                       bool freeze_encoder)
    : family_(config.family), encoder_(parameters, config, {.frozen = freeze_encoder}) {
  const nn::Scope head(parameters, "", {});
  const HeadNames names = head_names(family_);
  const double rate = config.head_dropout.value_or(config.hidden_dropout);
  input_dropout_ = head.dropout("head.input", family_ == BertFamily::kRoberta ? rate : 0);
  hidden_ = head.linear({names.hidden}, config.width, config.width);
  hidden_dropout_ = head.dropout("head.hidden", rate);
  output_ = head.linear({names.output}, config.width, outputs);
}

at::Tensor Classifier::operator()(const data::PackedPtr& batch,
                                  const std::vector<std::int64_t>& segments) const {
  const auto firsts = std::make_shared<const data::Packed>(batch->first_tokens());
  const at::Tensor states = encoder_.first_states(batch, firsts, segments);
  const ops::Float32Head head;
  const at::Tensor hidden = hidden_(ops::dropout(states, input_dropout_.on(firsts)));
  return output_(ops::dropout(family_ == BertFamily::kDistilBert ? hidden.relu() : hidden.tanh(),
                              hidden_dropout_.on(firsts)))
      .to(at::kFloat);
}

}  // namespace nlptrain::models
