#include "nlptrain/models/masked_lm.h"

#include "nlptrain/ops/products.h"
#include "nlptrain/ops/tensors.h"

namespace nlptrain::models {
namespace {

struct HeadNames {
  const char* transform;
  const char* norm;
  const char* bias;
};

HeadNames head_names(BertFamily family) {
  if (family == BertFamily::kDistilBert)
    return {"vocab_transform", "vocab_layer_norm", "vocab_projector.bias"};
  if (family == BertFamily::kRoberta)
    return {"lm_head.dense", "lm_head.layer_norm", "lm_head.bias"};
  return {"cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm",
          "cls.predictions.bias"};
}

}  // namespace

MaskedLm::MaskedLm(nn::Parameters& parameters, const BertConfig& config)
    : encoder_(parameters, config, {}) {
  const nn::Scope head(parameters, "", {});
  const HeadNames names = head_names(config.family);
  transform_ = head.linear({names.transform}, config.width, config.width);
  norm_ = head.norm(names.norm, config.width, config.norm_epsilon);
  output_ = {encoder_.word_embeddings(), head.zeros(names.bias, config.vocabulary)};
}

at::Tensor MaskedLm::operator()(const data::PackedPtr& batch,
                                const std::vector<std::int64_t>& rows) const {
  const at::Tensor states = encoder_(batch, std::vector<std::int64_t>(batch->tokens()));
  const at::Tensor chosen = states.index_select(0, ops::index_tensor(rows, states));
  const ops::Float32Head head;
  const at::Tensor activated =
      ops::activate(ops::linear(chosen, transform_.weight), transform_.bias, {});
  return ops::add_norm({.input = activated}, norm_).normed;
}

}  // namespace nlptrain::models
