#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::metrics {

/// Exact match and F1 over questions, as SQuAD's scorers give them, but as fractions.
struct AnswerScores {
  std::int64_t questions = 0;
  double exact = 0;  ///< Summed, as `f1` is.
  double f1 = 0;

  /// Of one question. The two scorers differ where a text has only articles and punctuation, so
  /// `is_version_2` says whether any question of the data has no answer.
  static AnswerScores of(const std::string& prediction, const std::vector<std::string>& answers,
                         bool is_version_2);

  AnswerScores& operator+=(const AnswerScores& other);
  [[nodiscard]] Json scores() const;
};

/// Adds up the questions that have an answer apart from those that have none.
class SquadScores {
 public:
  void add(const AnswerScores& question, bool has_answer) {
    (has_answer ? answerable_ : unanswerable_) += question;
  }

  /// `exact_match` and `f1`, and if there are both kinds, each's in `has_answer` and `no_answer`.
  [[nodiscard]] Json scores() const;

 private:
  AnswerScores answerable_;
  AnswerScores unanswerable_;
};

}  // namespace nlptrain::metrics
