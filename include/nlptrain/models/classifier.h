#pragma once

#include <memory>
#include "nlptrain/models/transform.h"

namespace nlptrain::models {

/// A model with the head of its `...ForSequenceClassification`.
class Classifier {
 public:
  /// `padding` is the token that a causal decoder's state is not taken from.
  Classifier(nn::Parameters& parameters, std::shared_ptr<const Pooler> backbone,
             std::int64_t outputs, std::optional<std::int64_t> padding);

  /// No sequence may be empty.
  [[nodiscard]] nn::Input collate(const Tokens& tokens) const;

  /// [sequences, outputs]
  at::Tensor operator()(const nn::Input& input) const;

  [[nodiscard]] std::int64_t flops(std::int64_t tokens) const;

 private:
  std::shared_ptr<const Pooler> backbone_;
  std::optional<std::int64_t> padding_;
  bool is_relu_ = false;
  nn::DropoutSite input_dropout_;
  std::optional<nn::Linear> hidden_;
  std::optional<Transform> transform_;
  nn::DropoutSite hidden_dropout_;
  nn::Linear output_;
};

}  // namespace nlptrain::models
