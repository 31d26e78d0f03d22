#pragma once

#include <vector>

#include "nlptrain/models/bert.h"

namespace nlptrain::models {

/// A BERT-family encoder with the head of `transformers`' `...ForMaskedLM`.
class MaskedLm {
 public:
  MaskedLm(nn::Parameters& parameters, const BertConfig& config);

  /// [rows, width], ready for the output layer. The head runs on those rows of the batch alone.
  at::Tensor operator()(const data::PackedPtr& batch, const std::vector<std::int64_t>& rows) const;

  /// Its weight is the word embeddings.
  [[nodiscard]] const nn::Linear& output() const { return output_; }

 private:
  Bert encoder_;
  nn::Linear transform_;
  ops::Norm norm_;
  nn::Linear output_;
};

}  // namespace nlptrain::models
