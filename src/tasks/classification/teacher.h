#pragma once

#include <string>
#include <vector>

#include "classifier.h"

namespace nlptrain::tasks::classification {

/// A trained classifier whose logits a student learns from. Its weights are loaded only if some
/// are not in the cache. All methods but `fingerprint` are collective.
class Teacher {
 public:
  Teacher(const Context& context, const Problem& problem, const Config& config);

  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }

  /// [examples, outputs] on every rank, from the teacher's own tokens, in the order of the labels.
  /// Undefined in a dry run.
  at::Tensor logits(const SplitFiles& files);

 private:
  // Every rank takes part, and the root gets the result.
  std::vector<float> compute(const Examples& examples);

  const Context& context_;
  const Problem& problem_;
  const Config& config_;
  ModelSource source_;
  Classifier classifier_;
  std::int64_t outputs_;
  std::vector<std::size_t> head_rows_;
  std::int64_t max_length_;
  std::string fingerprint_;
};

}  // namespace nlptrain::tasks::classification
