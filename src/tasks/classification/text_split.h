#pragma once

#include <vector>

#include "classifier.h"
#include "examples.h"
#include "nlptrain/train/split.h"
#include "scores.h"

namespace nlptrain::tasks::classification {

/// What all splits of a run share. It must outlive them.
struct SplitContext {
  const Classifier& classifier;
  const Problem& problem;
  const DistillConfig& distill;
  Purpose purpose;
};

/// A prediction is the bytes of its logits, which as a list would take four times the room.
Logits logits_in(const Json& prediction);

/// Examples with their labels.
class TextSplit final : public train::Split, public train::Predictor, public train::Survey {
 public:
  /// `teacher_logits` are [examples of the files, outputs], or undefined.
  TextSplit(const SplitContext& context, Examples examples, at::Tensor teacher_logits = {})
      : context_(context),
        examples_(std::move(examples)),
        teacher_logits_(std::move(teacher_logits)) {}

  [[nodiscard]] std::int64_t size() const override { return examples_.size(); }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const override {
    return examples_.length(example);
  }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const override {
    return examples_.has_label(example) ? 1 : 0;
  }
  [[nodiscard]] std::int64_t flops(std::int64_t example) const override {
    return context_.classifier.whole().flops(tokens(example));
  }
  [[nodiscard]] Json description() const override { return examples_.description(); }
  [[nodiscard]] train::Profile profile() const override;
  void digest_inputs(const data::DigestConsumer& consume) const override {
    examples_.digest(consume);
  }
  [[nodiscard]] Json baseline() const override;

  /// The targets are the two of `Targets`, and in distillation the teacher's logits.
  [[nodiscard]] train::Batch collate(const data::Indices& examples,
                                     const train::EpochKey& key) const override;
  [[nodiscard]] at::Tensor loss(const train::Batch& batch,
                                const train::LossWeights& weights) const override;
  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const override;
  [[nodiscard]] train::Assessment assess(const data::Indices& examples) const override;
  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override;
  [[nodiscard]] Json reference(std::int64_t example) const override;
  [[nodiscard]] Json score(const data::Indices& examples,
                           const std::vector<Json>& predictions) const override;
  [[nodiscard]] Json intervals(const std::vector<Json>& predictions) const override;
  [[nodiscard]] train::NativeForm native_form() const override;
  [[nodiscard]] std::string native_line(std::int64_t example,
                                        const Json& prediction) const override;
  [[nodiscard]] Json cells(std::int64_t example, const Json& prediction) const override;
  [[nodiscard]] std::string kept_cells(std::int64_t example) const override {
    return context_.purpose == Purpose::kPredict ? examples_.kept_cells(example) : "";
  }

 private:
  [[nodiscard]] data::Indices labelled() const;
  [[nodiscard]] std::vector<std::int64_t> class_counts() const;
  [[nodiscard]] std::vector<double> targets_of(const data::Indices& examples) const;
  [[nodiscard]] at::Tensor teacher_logits_of(const data::Indices& examples) const;
  [[nodiscard]] Json score_labelled(const data::Indices& examples,
                                    const std::vector<Json>& predictions) const;
  [[nodiscard]] std::string leaderboard_line(std::int64_t example, const Logits& logits) const;
  [[nodiscard]] bool is_for_leaderboard() const;

  SplitContext context_;
  Examples examples_;
  at::Tensor teacher_logits_;
};

}  // namespace nlptrain::tasks::classification
