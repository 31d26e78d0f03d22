#pragma once

#include <string>
#include <vector>

#include "nlptrain/models/bert.h"

namespace nlptrain::models {

/// A BERT-family encoder with the head of `transformers`' `...ForSequenceClassification`: a hidden
/// layer on each sequence's first token, then an output layer.
class Classifier {
 public:
  /// The layers' names in files, without `.weight` or `.bias`.
  struct HeadNames {
    std::string hidden;
    std::string output;
  };
  static HeadNames head_names(BertFamily family);

  Classifier(nn::Parameters& parameters, const BertConfig& config, std::int64_t outputs,
             bool freeze_encoder);

  /// [sequences, outputs]
  at::Tensor operator()(const data::PackedPtr& batch,
                        const std::vector<std::int64_t>& segments) const;

 private:
  BertFamily family_;
  Bert encoder_;
  nn::DropoutSite input_dropout_;
  nn::Linear hidden_;
  nn::DropoutSite hidden_dropout_;
  nn::Linear output_;
};

}  // namespace nlptrain::models
