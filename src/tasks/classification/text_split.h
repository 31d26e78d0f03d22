#pragma once

#include <memory>

#include "../threshold.h"
#include "classifier.h"
#include "examples.h"
#include "loss.h"
#include "nlptrain/metrics/bootstrap.h"
#include "nlptrain/train/split.h"
#include "scores.h"

namespace nlptrain::tasks::classification {

/// What all splits of a run share. It must outlive them.
struct SplitContext {
  const Classifier& classifier;
  const Problem& problem;
  const DistillConfig& distill;
  Purpose purpose;
  const LossShaping* shaping = nullptr;  ///< For training.
  const Threshold* threshold = nullptr;  ///< For presenting and scoring several labels.
  /// If not empty, the score that the split picks the threshold by.
  std::string picks_threshold_by;
};

/// A prediction is the bytes of its logits, which as a list would take four times the room.
Logits logits_in(const Json& prediction);

/// Examples with their labels. A subclass presents and scores one kind of those.
class TextSplit : public train::Split, public train::Predictor, public train::Survey {
 public:
  /// `teacher_logits` are [examples of the files, outputs], or undefined.
  TextSplit(SplitContext context, Examples examples, at::Tensor teacher_logits)
      : context_(std::move(context)),
        examples_(std::move(examples)),
        teacher_logits_(std::move(teacher_logits)) {}

  [[nodiscard]] std::int64_t size() const final { return examples_.size(); }
  [[nodiscard]] std::int64_t tokens(std::int64_t example) const final {
    return examples_.length(example);
  }
  [[nodiscard]] std::int64_t labels(std::int64_t example) const final {
    return examples_.has_label(example) ? 1 : 0;
  }
  [[nodiscard]] std::int64_t flops(std::int64_t example) const final {
    return context_.classifier.whole().flops(tokens(example));
  }
  [[nodiscard]] Json description() const final { return examples_.description(); }

  [[nodiscard]] train::Batch collate(const data::Indices& examples,
                                     const train::EpochKey& key) const final;
  [[nodiscard]] at::Tensor loss(const train::Batch& batch,
                                const train::LossWeights& weights) const final;
  [[nodiscard]] std::vector<Json> predict(const data::Indices& examples) const final;
  [[nodiscard]] train::Assessment assess(const data::Indices& examples) const final;

  [[nodiscard]] Json score(const data::Indices& examples,
                           const std::vector<Json>& predictions) const final;
  [[nodiscard]] Json intervals(const std::vector<Json>& predictions) const final;
  [[nodiscard]] std::string kept_cells(std::int64_t example) const final;

  [[nodiscard]] train::Profile profile() const override;
  void digest_inputs(const data::DigestConsumer& consume) const final { examples_.digest(consume); }

  /// How many examples each class has; nothing for numbers.
  [[nodiscard]] std::vector<std::int64_t> class_counts() const;

 protected:
  /// A labelled example, and what a model made of it.
  struct Outcome {
    std::int64_t example = 0;
    Logits logits;
  };
  using Outcomes = std::vector<Outcome>;

  [[nodiscard]] const SplitContext& context() const { return context_; }
  [[nodiscard]] const Examples& examples() const { return examples_; }
  [[nodiscard]] const Labels& label_set() const { return context_.problem.labels; }
  [[nodiscard]] data::Indices labelled() const;
  /// Ascending.
  [[nodiscard]] std::vector<std::int32_t> classes_of(std::int64_t example) const;
  /// Each class with its probability.
  [[nodiscard]] Json by_class(const std::vector<double>& probabilities) const;
  /// The floating-point scores of a rule that gives these logits for every text.
  [[nodiscard]] Json baseline_of(const char* name, const Logits& logits) const;

 private:
  /// Of at least one.
  [[nodiscard]] virtual Json score_outcomes(const Outcomes& outcomes) const = 0;
  [[nodiscard]] virtual metrics::Rescorer rescorer(const Outcomes& outcomes) const = 0;

  [[nodiscard]] Targets targets_of(const data::Indices& examples) const;
  [[nodiscard]] Outcomes outcomes_of(const data::Indices& examples,
                                     const std::vector<Json>& predictions) const;
  [[nodiscard]] at::Tensor teacher_logits_of(const data::Indices& examples) const;

  SplitContext context_;
  Examples examples_;
  at::Tensor teacher_logits_;
};

/// The subclass for the problem's labels.
std::unique_ptr<TextSplit> make_text_split(const SplitContext& context, Examples examples,
                                           at::Tensor teacher_logits = {});

// Each is in a file of its own.
std::unique_ptr<TextSplit> make_one_label_split(const SplitContext& context, Examples examples,
                                                at::Tensor teacher_logits);
std::unique_ptr<TextSplit> make_multi_label_split(const SplitContext& context, Examples examples,
                                                  at::Tensor teacher_logits);
std::unique_ptr<TextSplit> make_numbers_split(const SplitContext& context, Examples examples,
                                              at::Tensor teacher_logits);

}  // namespace nlptrain::tasks::classification
