#include "answers.h"

#include <algorithm>
#include <cmath>

namespace nlptrain::tasks::qa {
namespace {

// Of the starts if `side` is 0, and else of the ends.
double log_sum_exp(std::span<const float> logits, std::size_t side) {
  double highest = logits[side];
  for (std::size_t at = side; at < logits.size(); at += 2)
    highest = std::max<double>(highest, logits[at]);
  double sum = 0;
  for (std::size_t at = side; at < logits.size(); at += 2) sum += std::exp(logits[at] - highest);
  return highest + std::log(sum);
}

}  // namespace

void SpanSearch::add_window(std::span<const float> logits, std::int64_t first_row,
                            std::int64_t begin, std::int64_t end) {
  no_answer_ = std::min(no_answer_, static_cast<double>(logits[0]) + logits[1]);
  const auto logit = [&](std::int64_t token, std::int64_t side) -> double {
    return logits[2 * (first_row + token - begin) + side];
  };
  const auto is_blank = [&](std::int64_t token) {
    return offsets_[2 * token] == offsets_[2 * token + 1];
  };
  const double before = best_;
  for (std::int64_t first = begin; first < end; ++first) {
    for (std::int64_t last = first; last < std::min(end, first + longest_) && !is_blank(first);
         ++last) {
      const double score = logit(first, 0) + logit(last, 1);
      if (score <= best_ || is_blank(last)) continue;
      best_ = score;
      bytes_ = {
          static_cast<std::size_t>(offsets_[2 * first]),
          static_cast<std::size_t>(std::max(offsets_[2 * first + 1], offsets_[2 * last + 1]))};
    }
  }
  if (best_ > before)
    probability_ = std::exp(best_ - log_sum_exp(logits, 0) - log_sum_exp(logits, 1));
}

double best_threshold(std::vector<Outcomes> questions) {
  std::erase_if(questions, [](const Outcomes& one) { return !std::isfinite(one.margin); });
  if (questions.empty()) return 0;
  std::ranges::stable_sort(questions, {}, &Outcomes::margin);
  double threshold = questions.front().margin - 1;
  double gain = 0;
  double best_gain = 0;
  for (std::size_t i = 0; i < questions.size(); ++i) {
    const double margin = questions[i].margin;
    const double next = i + 1 < questions.size() ? questions[i + 1].margin : margin + 2;
    gain += questions[i].answered.f1 - questions[i].unanswered.f1;
    if (gain <= best_gain || next == margin) continue;
    best_gain = gain;
    threshold = (margin + next) / 2;
  }
  return threshold;
}

}  // namespace nlptrain::tasks::qa
