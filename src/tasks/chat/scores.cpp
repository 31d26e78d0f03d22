#include "scores.h"

#include <cmath>

#include "nlptrain/core/strings.h"

namespace nlptrain::tasks::chat {
namespace {

struct Sums {
  double loss = 0;
  double trained = 0;
  double correct = 0;
  double replies = 0;
  double matches = 0;
  bool scores_replies = false;
  metrics::MeanRouge rouge;

  Sums& operator+=(const Sums& other) {
    loss += other.loss;
    trained += other.trained;
    correct += other.correct;
    replies += other.replies;
    matches += other.matches;
    rouge += other.rouge;
    return *this;
  }

  [[nodiscard]] Json scores() const {
    Json all = {{"loss", loss / trained},
                {"perplexity", std::exp(loss / trained)},
                {"token_accuracy", correct / trained}};
    if (!scores_replies) return all;
    all["exact_match"] = matches / std::max(replies, 1.0);
    all.update(rouge.scores());
    return all;
  }
};

}  // namespace

metrics::Rescorer rescorer_of(const std::vector<Outcome>& outcomes, const Scoring& scoring) {
  std::vector<std::string> references;
  for (const Outcome& outcome : outcomes) {
    if (outcome.reference) references.push_back(*outcome.reference);
  }
  const Sums none{
      .scores_replies = scoring.generates,
      .rouge = metrics::MeanRouge(settle_tokenizer(scoring.rouge_tokenizer, references))};
  std::vector<Sums> items;
  for (const Outcome& outcome : outcomes) {
    Sums& item = items.emplace_back(none);
    item.loss = outcome.loss;
    item.trained = static_cast<double>(outcome.trained);
    item.correct = static_cast<double>(outcome.correct);
    if (!outcome.reference) continue;
    item.replies = 1;
    item.matches = trim(outcome.reply) == trim(*outcome.reference) ? 1 : 0;
    item.rouge.add(outcome.reply, *outcome.reference);
  }
  return metrics::rescorer_by_sums(std::move(items));
}

}  // namespace nlptrain::tasks::chat
