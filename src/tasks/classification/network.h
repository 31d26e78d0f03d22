#pragma once

#include <memory>
#include <optional>

#include "../blueprint.h"
#include "examples.h"
#include "nlptrain/models/classifier.h"
#include "nlptrain/tasks/classification/head.h"
#include "nlptrain/train/task.h"

namespace nlptrain::tasks::classification {

/// A classifier as its files describe it, before its weights are read.
struct ClassifierFiles {
  Blueprint blueprint;
  std::optional<StoredHead> head;

  /// Collective. With `must_be_trained`, a model that has no head is an InputError.
  static ClassifierFiles open(const Context& context, ModelSource& source, const std::string& key,
                              bool must_be_trained);

  /// The head's rows for its labels; none if it is to be replaced, which is an InputError with
  /// `must_be_trained`.
  [[nodiscard]] std::vector<std::size_t> head_rows(const Problem& problem,
                                                   bool must_be_trained) const;

  /// `wanted`, or the most that the model's positions allow.
  [[nodiscard]] std::int64_t longest_input(std::int64_t wanted) const;

  /// Writes `config.json` and the tokenizer of a model that predicts `labels`.
  void describe(const fs::path& folder, const Labels& labels) const;
};

struct NetworkPlan {
  std::int64_t outputs = 0;
  std::vector<std::size_t> head_rows;  ///< None to draw a new output layer.
  bool freeze_encoder = false;
};

/// A classifier with its weights.
class Network {
 public:
  /// Loads the weights, and draws those that the files lack by design. Collective.
  Network(const Context& context, const ClassifierFiles& files, const NetworkPlan& plan);

  [[nodiscard]] nn::Parameters& parameters() { return parameters_; }
  /// Of training on an input of this many tokens.
  [[nodiscard]] std::int64_t flops(std::int64_t tokens) const;

  /// [batch, outputs]. Dropout is on if the request has a key.
  [[nodiscard]] at::Tensor logits(const Examples& examples, const data::Indices& batch,
                                  const train::LossRequest& request = {}) const;

 private:
  models::BertConfig encoder_;
  NetworkPlan plan_;
  nn::Parameters parameters_;
  models::Classifier model_;
};

}  // namespace nlptrain::tasks::classification
