#pragma once

#include <functional>
#include <string>
#include <vector>
#include "nlptrain/core/json.h"
#include "nlptrain/data/sampler.h"

namespace nlptrain::train {

/// Predictions in the form that is usual in the task's field.
struct NativeForm {
  std::string extension = ".txt";
  std::string heading;
};

/// How outputs are generated.
struct Pace {
  std::int64_t at_once = 1;  ///< The most examples under way.
  /// Told after each token how many examples have ended.
  std::function<void(std::int64_t)> on_step = [](std::int64_t) {};
};

/// The predictions for a split's examples: how they are made, scored and written.
class Predictor {
 public:
  virtual ~Predictor() = default;

  [[nodiscard]] virtual std::vector<Json> predict(const data::Indices& examples) const = 0;

  /// Whether `generate` can start an example as soon as another ends, and give the same outputs.
  [[nodiscard]] virtual bool refills() const { return false; }
  /// As `predict`. There are more examples than go at once only if it `refills`.
  [[nodiscard]] virtual std::vector<Json> generate(const data::Indices& examples,
                                                   const Pace& /*pace*/) const {
    return predict(examples);
  }

  /// False for a prediction that only serves the scores, and is not written.
  [[nodiscard]] virtual bool has_output(const Json& /*prediction*/) const { return true; }

  /// What users see of a prediction: `index`, `prediction` and any fields of the task's own.
  [[nodiscard]] virtual Json present(std::int64_t example, const Json& prediction) const {
    return {{"index", example}, {"prediction", prediction}};
  }

  /// Null if the data has none.
  [[nodiscard]] virtual Json reference(std::int64_t /*example*/) const { return {}; }
  [[nodiscard]] virtual Json score(const data::Indices& /*examples*/,
                                   const std::vector<Json>& /*predictions*/) const {
    return Json::object();
  }
  /// Of the scores, as `metrics::bootstrap_intervals` gives them, from all the predictions.
  [[nodiscard]] virtual Json intervals(const std::vector<Json>& /*predictions*/) const {
    return Json::object();
  }
  [[nodiscard]] virtual NativeForm native_form() const { return {}; }

  /// By default the presented prediction, a text.
  [[nodiscard]] virtual std::string native_line(std::int64_t example, const Json& prediction) const;

  /// What a table shows of a prediction, by column.
  [[nodiscard]] virtual Json cells(std::int64_t example, const Json& prediction) const {
    return {{"prediction", present(example, prediction).at("prediction")}};
  }

  /// The cells of the input that go with its prediction, as a JSON object on a line, or nothing.
  [[nodiscard]] virtual std::string kept_cells(std::int64_t /*example*/) const { return ""; }
};

}  // namespace nlptrain::train
