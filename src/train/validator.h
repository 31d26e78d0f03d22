#pragma once

#include <optional>

#include "nlptrain/checkpoint/run_state.h"
#include "nlptrain/train/run.h"
#include "nlptrain/train/run_folder.h"

namespace nlptrain::train {

/// Validates during training, and exports each model that is the best so far.
class Validator {
 public:
  /// `training_examples` are scored along with each validation.
  Validator(const Run& run, RunFolder& folder, data::Indices training_examples)
      : run_(run), folder_(folder), training_examples_(std::move(training_examples)) {}

  /// If it is `comm::Stopped`, nothing has changed. Collective.
  void validate(checkpoint::RunState& state);

  /// The validation of step `step`, if this process saw it as the best and it left nothing out.
  [[nodiscard]] std::optional<Evaluation> whole_validation_of(std::int64_t step) const;

 private:
  [[nodiscard]] Evaluation score(const Split& split, const data::Indices& examples) const;
  void record(const std::string& event, std::int64_t step, const Json& scores);

  const Run& run_;
  RunFolder& folder_;
  data::Indices training_examples_;
  std::optional<Evaluation> best_;
  std::int64_t best_step_ = 0;
};

}  // namespace nlptrain::train
