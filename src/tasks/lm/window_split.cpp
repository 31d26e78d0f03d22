#include "window_split.h"

#include <algorithm>
#include <cmath>

namespace nlptrain::tasks::lm {

std::int64_t WindowSplit::size() const {
  return plan_.limit > 0 ? std::min(plan_.limit, windows_.count()) : windows_.count();
}

data::Window WindowSplit::window(std::int64_t example) const {
  const auto [begin, first_new, end] = windows_.at(example);
  return {begin + skipped_, first_new + skipped_, end + skipped_};
}

Json WindowSplit::description() const {
  Json description = {{"examples", size()}};
  description.update(stream_.description());
  return description;
}

Json WindowSplit::score_loss(const data::Indices& examples, double loss) const {
  std::int64_t predicted = 0;
  std::int64_t covered = 0;
  std::int64_t words = 0;
  for (const std::int64_t example : examples) {
    const data::Window part = window(example);
    predicted += labels(example);
    covered += part.end - part.first_new;
    words += stream_.words(part.first_new, part.end);
  }
  // A masked model predicts a sample of the tokens, whose mean loss stands for them all.
  const double mean = loss / static_cast<double>(predicted);
  const double tokens_per_word =
      static_cast<double>(covered) / static_cast<double>(std::max<std::int64_t>(words, 1));
  return {{"perplexity", std::exp(mean)},
          {"word_perplexity", std::exp(mean * tokens_per_word)},
          {"loss_sum", loss},
          {"tokens", predicted},
          {"words", words},
          {"window", plan_.length},
          {"stride", plan_.stride}};
}

}  // namespace nlptrain::tasks::lm
