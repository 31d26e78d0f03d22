#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nlptrain/metrics/squad.h"
#include "nlptrain/text/tokenizer.h"

/// From logits to answers, and when to give none.
namespace nlptrain::tasks::qa {

/// Finds a question's best span over its windows: the one whose start and end logits have the
/// greatest sum.
class SpanSearch {
 public:
  /// `offsets` are the context's, as the cache has them.
  SpanSearch(text::TokenIds offsets, std::int64_t longest)
      : offsets_(std::move(offsets)), longest_(longest) {}

  /// `logits` has a start and an end for each of the window's tokens. Those from `first_row` on are
  /// the context's tokens [begin, end).
  void add_window(std::span<const float> logits, std::int64_t first_row, std::int64_t begin,
                  std::int64_t end);

  /// Empty if the context has no token.
  [[nodiscard]] text::Span bytes() const { return bytes_; }
  /// The product of its two ends' probabilities in its window.
  [[nodiscard]] double probability() const { return probability_; }
  /// By how much no answer beats it, in the window that likes that least.
  [[nodiscard]] double margin() const { return no_answer_ - best_; }

 private:
  text::TokenIds offsets_;
  std::int64_t longest_;
  text::Span bytes_;
  double probability_ = 0;
  double best_ = -std::numeric_limits<double>::infinity();
  double no_answer_ = std::numeric_limits<double>::infinity();
};

/// What a question scores with its best span, and with no answer.
struct Outcomes {
  double margin = 0;
  metrics::AnswerScores answered;
  metrics::AnswerScores unanswered;
  bool has_answer = false;

  [[nodiscard]] const metrics::AnswerScores& at(const std::optional<double>& threshold) const {
    return threshold && margin > *threshold ? unanswered : answered;
  }
};

/// The one that gives the highest F1, halfway between two margins.
double best_threshold(std::vector<Outcomes> questions);

}  // namespace nlptrain::tasks::qa
