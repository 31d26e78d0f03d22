// Several classes a text.

#include <algorithm>
#include <cmath>

#include "nlptrain/core/strings.h"
#include "nlptrain/metrics/label_sets.h"
#include "ranked_classes.h"
#include "text_split.h"

namespace nlptrain::tasks::classification {
namespace {

using Positions = std::vector<std::int32_t>;

std::vector<double> sigmoids_of(const Logits& logits) {
  std::vector<double> probabilities;
  probabilities.reserve(logits.size());
  for (const double logit : logits) probabilities.push_back(1 / (1 + std::exp(-logit)));
  return probabilities;
}

Positions classes_from(double threshold, const Logits& logits) {
  const std::vector<double> probabilities = sigmoids_of(logits);
  Positions classes;
  for (std::int32_t position = 0; position < std::ssize(logits); ++position) {
    if (probabilities[position] >= threshold) classes.push_back(position);
  }
  return classes;
}

class MultiLabelSplit final : public TextSplit {
 public:
  using TextSplit::TextSplit;

  // Giving none would score 0.
  [[nodiscard]] Json baseline() const override {
    return baseline_of("every label",
                       Logits(label_set().outputs(), std::numeric_limits<float>::max()));
  }

  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override {
    const Logits logits = logits_in(prediction);
    return {{"index", examples().facts(example).row},
            {"prediction", spelt(classes_from(threshold(), logits))},
            {"probabilities", by_class(sigmoids_of(logits))}};
  }

  [[nodiscard]] Json reference(std::int64_t example) const override {
    return examples().has_label(example) ? spelt(classes_of(example)) : Json();
  }

  [[nodiscard]] std::string native_line(std::int64_t /*example*/,
                                        const Json& prediction) const override {
    std::vector<std::string> names;
    for (const Json& label : spelt(classes_from(threshold(), logits_in(prediction))))
      names.push_back(label_text(label));
    const bool has_commas = std::ranges::any_of(label_set().classes(), [](const Class& one) {
      return one.name.find(',') != std::string::npos;
    });
    std::string line = join(names, has_commas ? "|" : ",");
    std::ranges::replace_if(line, is_ascii_space, ' ');
    return line;
  }

  [[nodiscard]] Json cells(std::int64_t example, const Json& prediction) const override {
    Json::object_t cells{{"prediction", native_line(example, prediction)}};
    const Json probabilities = by_class(sigmoids_of(logits_in(prediction)));
    for (const auto& [name, probability] : probabilities.items())
      cells.emplace_back("probability_" + name, probability);
    return cells;
  }

 private:
  [[nodiscard]] double threshold() const { return context().threshold->value().value_or(0); }

  [[nodiscard]] Json spelt(const Positions& classes) const {
    Json spellings = Json::array();
    for (const std::int32_t position : classes) spellings.push_back(label_set().spell(position));
    return spellings;
  }

  [[nodiscard]] double threshold_for(const Outcomes& outcomes) const {
    if (context().picks_threshold_by.empty()) return threshold();
    metrics::ThresholdSearch search(label_set().outputs());
    for (const auto& [example, logits] : outcomes)
      search.add(sigmoids_of(logits), classes_of(example));
    return search.best(context().picks_threshold_by == "micro_f1");
  }

  [[nodiscard]] Json score_outcomes(const Outcomes& outcomes) const override {
    const double own_threshold = threshold_for(outcomes);
    metrics::LabelSetScores sets(label_set().outputs());
    RankedClasses ranked(label_set());
    for (const auto& [example, logits] : outcomes) {
      Positions wanted = classes_of(example);
      sets.add(classes_from(own_threshold, logits), wanted);
      ranked.add(logits, std::move(wanted));
    }
    Json scores = sets.scores();
    scores["threshold"] = own_threshold;
    for (std::size_t i = 0; i < sets.hits().size(); ++i)
      scores["classes"].push_back(sets.hits()[i].row(label_set().classes()[i].spelling));
    ranked.add_scores(scores);
    return scores;
  }

  [[nodiscard]] metrics::Rescorer rescorer(const Outcomes& outcomes) const override {
    std::vector<std::pair<Positions, Positions>> sides;
    RankedClasses ranked(label_set());
    for (const auto& [example, logits] : outcomes)
      ranked.add(logits,
                 sides.emplace_back(classes_from(threshold(), logits), classes_of(example)).second);
    return ranked.beside(
        [sides = std::move(sides), labels = label_set().outputs()](const data::Indices& positions) {
          metrics::LabelSetScores sets(labels);
          for (const std::int64_t position : positions)
            sets.add(sides[position].first, sides[position].second);
          return sets.scores();
        });
  }
};

}  // namespace

std::unique_ptr<TextSplit> make_multi_label_split(const SplitContext& context, Examples examples,
                                                  at::Tensor teacher_logits) {
  return std::make_unique<MultiLabelSplit>(context, std::move(examples), std::move(teacher_logits));
}

}  // namespace nlptrain::tasks::classification
