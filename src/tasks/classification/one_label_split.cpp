// One class or one number a text.

#include <algorithm>

#include "nlptrain/core/strings.h"
#include "ranked_classes.h"
#include "text_split.h"

namespace nlptrain::tasks::classification {
namespace {

class OneLabelSplit final : public TextSplit {
 public:
  using TextSplit::TextSplit;

  [[nodiscard]] train::Profile profile() const override {
    train::Profile profile = TextSplit::profile();
    if (!label_set().is_number() || !has_labels()) return profile;
    std::vector<double> targets;
    for (const std::int64_t example : labelled())
      targets.push_back(examples().facts(example).target);
    std::ranges::sort(targets);
    profile.note = fmt::format("labels from {} to {}, median {}", targets.front(), targets.back(),
                               targets[targets.size() / 2]);
    return profile;
  }

  [[nodiscard]] Json baseline() const override {
    if (label_set().is_number()) return baseline_of("constant", {0});
    const std::vector<std::int64_t> counts = class_counts();
    Logits logits(counts.size());
    logits[std::ranges::max_element(counts) - counts.begin()] = 1;
    return baseline_of("majority class", logits);
  }

  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override {
    const Logits logits = logits_in(prediction);
    Json line = {{"index", examples().facts(example).row},
                 {"prediction", label_set().spell(predicted_target(logits))}};
    if (!label_set().is_number()) line["probabilities"] = by_class(probabilities_of(logits));
    return line;
  }

  [[nodiscard]] Json reference(std::int64_t example) const override {
    return examples().has_label(example) ? label_set().spell(examples().facts(example).target)
                                         : Json();
  }

  [[nodiscard]] train::NativeForm native_form() const override {
    return is_for_leaderboard() ? train::NativeForm{".tsv", "index\tprediction\n"}
                                : train::NativeForm();
  }

  [[nodiscard]] std::string native_line(std::int64_t example,
                                        const Json& prediction) const override {
    const Logits logits = logits_in(prediction);
    if (is_for_leaderboard()) return leaderboard_line(example, logits);
    if (label_set().is_number()) return fmt::to_string(logits.front());
    std::string line = label_text(label_set().spell(predicted_target(logits)));
    std::ranges::replace_if(line, is_ascii_space, ' ');
    if (context().purpose == Purpose::kPredict)
      line += fmt::format("\t{:.6f}", std::ranges::max(probabilities_of(logits)));
    return line;
  }

  [[nodiscard]] Json cells(std::int64_t /*example*/, const Json& prediction) const override {
    const Logits logits = logits_in(prediction);
    Json cells = {{"prediction", label_set().spell(predicted_target(logits))}};
    if (!label_set().is_number()) cells["probability"] = std::ranges::max(probabilities_of(logits));
    return cells;
  }

 private:
  // The references, and the predictions.
  [[nodiscard]] std::pair<std::vector<double>, std::vector<double>> sides_of(
      const Outcomes& outcomes) const {
    std::pair<std::vector<double>, std::vector<double>> sides;
    for (const auto& [example, logits] : outcomes) {
      sides.first.push_back(examples().facts(example).target);
      sides.second.push_back(predicted_target(logits));
    }
    return sides;
  }

  [[nodiscard]] RankedClasses ranked(const Outcomes& outcomes) const {
    RankedClasses classes(label_set());
    for (const auto& [example, logits] : outcomes) classes.add(logits, classes_of(example));
    return classes;
  }

  [[nodiscard]] Json score_outcomes(const Outcomes& outcomes) const override {
    const auto [references, predicted] = sides_of(outcomes);
    Json scores = score_targets(references, predicted, label_set(), context().problem.glue);
    if (are_ranked(label_set(), context().problem.glue)) ranked(outcomes).add_scores(scores);
    return scores;
  }

  [[nodiscard]] metrics::Rescorer rescorer(const Outcomes& outcomes) const override {
    const auto main = [this, sides = sides_of(outcomes)](const data::Indices& positions) {
      return main_scores(values_at(sides.first, positions), values_at(sides.second, positions),
                         label_set(), context().problem.glue);
    };
    return are_ranked(label_set(), context().problem.glue) ? ranked(outcomes).beside(main) : main;
  }

  [[nodiscard]] std::string leaderboard_line(std::int64_t example, const Logits& logits) const {
    constexpr double kHighestSimilarity = 5;
    const Labels& labels = label_set();
    const double target = predicted_target(logits);
    return fmt::format("{}\t{}", examples().facts(example).row,
                       labels.is_number()
                           ? fmt::format("{:.3f}", std::clamp(target, 0.0, kHighestSimilarity))
                           : labels.classes()[static_cast<std::size_t>(target)].name);
  }

  [[nodiscard]] bool is_for_leaderboard() const {
    return context().problem.glue != nullptr && context().purpose != Purpose::kPredict;
  }
};

}  // namespace

std::unique_ptr<TextSplit> make_one_label_split(const SplitContext& context, Examples examples,
                                                at::Tensor teacher_logits) {
  return std::make_unique<OneLabelSplit>(context, std::move(examples), std::move(teacher_logits));
}

}  // namespace nlptrain::tasks::classification
