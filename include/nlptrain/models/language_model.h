#pragma once

#include <memory>
#include "nlptrain/models/transform.h"

namespace nlptrain::models {

/// A backbone with its head over the vocabulary: a masked or a causal language model.
class LanguageModel {
 public:
  LanguageModel(nn::Parameters& parameters, std::shared_ptr<const Backbone> backbone);

  [[nodiscard]] const Backbone& backbone() const { return *backbone_; }
  [[nodiscard]] const nn::Linear& output() const { return output_; }

  /// For the output at `rows` of the batch, which ascend.
  [[nodiscard]] nn::Input collate(const Tokens& tokens,
                                  const std::vector<std::int64_t>& rows) const;

  /// [rows, width], ready for the output layer.
  at::Tensor operator()(const nn::Input& input, nn::KvCache* cache = nullptr) const;

  /// Embeddings do not count, those from characters included: a spelling serves a whole batch.
  [[nodiscard]] std::int64_t flops(std::int64_t tokens, std::int64_t predicted) const;

 private:
  std::shared_ptr<const Backbone> backbone_;
  std::optional<Transform> transform_;
  nn::Linear output_;
};

}  // namespace nlptrain::models
