// Several numbers a text.

#include <fmt/ranges.h>

#include "nlptrain/data/slicing.h"
#include "text_split.h"

namespace nlptrain::tasks::classification {
namespace {

class NumbersSplit final : public TextSplit {
 public:
  using TextSplit::TextSplit;

  [[nodiscard]] Json baseline() const override {
    return baseline_of("constant", Logits(label_set().outputs()));
  }

  [[nodiscard]] Json present(std::int64_t example, const Json& prediction) const override {
    return {{"index", examples().facts(example).row},
            {"prediction", logits_in(prediction)},
            {"scores", cells(example, prediction)}};
  }

  [[nodiscard]] Json reference(std::int64_t example) const override {
    if (!examples().has_label(example)) return {};
    // By their shortest digits, so that 3.8 is not 3.7999999523.
    return Json::parse(fmt::format("[{}]", fmt::join(examples().listed(example), ",")));
  }

  [[nodiscard]] std::string native_line(std::int64_t /*example*/,
                                        const Json& prediction) const override {
    return fmt::to_string(fmt::join(logits_in(prediction), "\t"));
  }

  [[nodiscard]] Json cells(std::int64_t /*example*/, const Json& prediction) const override {
    const Logits logits = logits_in(prediction);
    Json cells = Json::object();
    for (std::size_t i = 0; i < logits.size(); ++i)
      cells[label_set().number_names()[i]] = logits[i];
    return cells;
  }

 private:
  // It gives the means of the outputs' scores, and each one's own in `outputs`.
  [[nodiscard]] metrics::Rescorer rescorer(const Outcomes& outcomes) const override {
    const std::vector<std::string>& names = label_set().number_names();
    std::vector<std::vector<double>> references(names.size());
    std::vector<std::vector<double>> predicted(names.size());
    for (const auto& [example, logits] : outcomes) {
      const std::vector<float> wanted = examples().listed(example);
      for (std::size_t i = 0; i < names.size(); ++i) {
        references[i].push_back(wanted[i]);
        predicted[i].push_back(logits[i]);
      }
    }
    return [&names, references, predicted](const data::Indices& positions) {
      Json means = Json::object();
      Json outputs = Json::array();
      for (std::size_t i = 0; i < names.size(); ++i) {
        const Json own = main_scores(values_at(references[i], positions),
                                     values_at(predicted[i], positions), Labels(), nullptr);
        for (const auto& [key, value] : own.items())
          means[key] =
              means.value(key, 0.0) + value.get<double>() / static_cast<double>(names.size());
        outputs.emplace_back(Json{{"label", names[i]}}).update(own);
      }
      means["outputs"] = std::move(outputs);
      return means;
    };
  }

  [[nodiscard]] Json score_outcomes(const Outcomes& outcomes) const override {
    return rescorer(outcomes)(data::first_indices(std::ssize(outcomes)));
  }
};

}  // namespace

std::unique_ptr<TextSplit> make_numbers_split(const SplitContext& context, Examples examples,
                                              at::Tensor teacher_logits) {
  return std::make_unique<NumbersSplit>(context, std::move(examples), std::move(teacher_logits));
}

}  // namespace nlptrain::tasks::classification
