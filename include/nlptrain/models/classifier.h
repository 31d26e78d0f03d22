#pragma once

#include <memory>
#include "nlptrain/models/head.h"

namespace nlptrain::models {

/// A model with the head of its `...ForSequenceClassification`.
class Classifier {
 public:
  /// `padding` is the token that a causal decoder's state is not taken from.
  Classifier(nn::Parameters& parameters, std::shared_ptr<const Pooler> backbone,
             std::int64_t outputs, std::optional<std::int64_t> padding)
      : backbone_(std::move(backbone)),
        padding_(padding),
        head_(parameters, backbone_->classifier(), backbone_->sizes().width, outputs) {}

  /// No sequence may be empty.
  [[nodiscard]] nn::Input collate(const Tokens& tokens) const {
    return backbone_->collate_to_pool(tokens, padding_);
  }

  /// [sequences, outputs]
  at::Tensor operator()(const nn::Input& input) const {
    return head_(backbone_->pool(input), input.pooled);
  }

  [[nodiscard]] std::int64_t flops(std::int64_t tokens) const {
    return backbone_->pooling_flops(tokens) + head_.flops(1, backbone_->is_trained());
  }

 private:
  std::shared_ptr<const Pooler> backbone_;
  std::optional<std::int64_t> padding_;
  Head head_;
};

}  // namespace nlptrain::models
