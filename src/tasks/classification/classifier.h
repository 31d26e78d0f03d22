#pragma once

#include "../network.h"
#include "examples.h"
#include "head.h"
#include "nlptrain/models/classifier.h"

namespace nlptrain::tasks::classification {

/// A `models::Pooler` that classifies. Its head and its weights come with `load`.
class Classifier : public Network {
 public:
  /// Collective. With `must_be_trained`, a model that has no head is an InputError.
  Classifier(const Context& context, const ModelFolder& files, ModelSource& source,
             bool must_be_trained);

  [[nodiscard]] const std::optional<StoredHead>& stored_head() const { return head_; }

  /// The stored head's rows for its labels; none if it is to be replaced.
  [[nodiscard]] std::vector<std::size_t> head_rows(const Problem& problem) const;

  [[nodiscard]] std::int64_t longest_sequence() const {
    return backbone_->sizes().longest_sequence;
  }

  /// `wanted`, or the most that the model's positions allow.
  [[nodiscard]] std::int64_t longest_input(std::int64_t wanted) const;

  /// Loads the weights, unless that is done, and draws those that the files lack by design. With no
  /// `rows` of the stored head, the output layer is new. Collective.
  void load(const Context& context, std::int64_t outputs, const std::vector<std::size_t>& rows);

  [[nodiscard]] const models::Classifier& whole() const { return *whole_; }
  [[nodiscard]] nn::Input collate(const Examples& examples, const data::Indices& batch,
                                  const train::EpochKey& key) const;

  /// Writes `config.json`, with these additions, and the tokenizer of a model that predicts
  /// `labels`.
  void describe(const fs::path& folder, const Labels& labels, Json config) const;

 private:
  std::shared_ptr<const models::Pooler> backbone_ = model<models::Pooler>();
  bool must_be_trained_;
  std::optional<StoredHead> head_;
  std::optional<text::TokenId> padding_;  // Of a causal decoder.
  std::unique_ptr<models::Classifier> whole_;
};

}  // namespace nlptrain::tasks::classification
