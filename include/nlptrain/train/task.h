#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"
#include "nlptrain/data/profile.h"
#include "nlptrain/data/sampler.h"
#include "nlptrain/metrics/bootstrap.h"
#include "nlptrain/nn/parameters.h"

namespace nlptrain::train {

struct LossRequest {
  double scale = 1;
  std::optional<RandomKey> key;  ///< Set in training, and new in each epoch.
  /// What the backward pass will multiply by, if anything; for losses that do not wait for it.
  at::Tensor loss_scale;

  /// What the example draws its randomness from.
  [[nodiscard]] std::optional<RandomKey> key_of(std::int64_t example) const {
    return key ? std::optional(key->with(example)) : std::nullopt;
  }
};

/// Predictions in the form that is usual in the task's field.
struct NativeForm {
  std::string extension = ".txt";
  std::string heading;
};

struct Assessment {
  double loss = 0;  ///< Summed.
  std::vector<Json> predictions;
};

/// What `nlptrain check` shows of a split, beside its description.
struct Profile {
  Json lengths = Json::object();  ///< From what is measured, to its `data::profile_lengths`.
  Json labels = Json::object();   ///< From each class to its count.
  std::string note;
  std::string digested = "inputs";  ///< What `digest_inputs` goes through.
};

/// The examples of one split, and what the model makes of them. Nothing here communicates.
class Split {
 public:
  Split() = default;
  Split(const Split&) = delete;
  Split& operator=(const Split&) = delete;
  virtual ~Split() = default;

  [[nodiscard]] virtual std::int64_t size() const = 0;
  /// The tokens that the model reads for an example, which measure its cost.
  [[nodiscard]] virtual std::int64_t tokens(std::int64_t example) const = 0;
  /// How many terms the example adds to the loss.
  [[nodiscard]] virtual std::int64_t labels(std::int64_t example) const = 0;
  /// The useful matrix arithmetic of training on the example, forward and backward.
  [[nodiscard]] virtual std::int64_t flops(std::int64_t example) const = 0;
  /// Its `examples`, its `fingerprint` and any tallies, for the results.
  [[nodiscard]] virtual Json description() const = 0;
  [[nodiscard]] virtual Profile profile() const { return {}; }
  /// Digests that are equal where two splits have the same text.
  virtual void digest_inputs(const data::DigestConsumer& /*consume*/) const {}
  /// The `name` and the scores of a simple rule that a model ought to beat; null if there is none.
  [[nodiscard]] virtual Json baseline() const { return {}; }

  /// The scaled sum of the examples' loss terms. In training, `backward()` is called on it.
  [[nodiscard]] virtual at::Tensor loss(const data::Indices& examples,
                                        const LossRequest& request) const = 0;
  /// The scores that follow from the examples' summed loss, such as a perplexity.
  [[nodiscard]] virtual Json score_loss(const data::Indices& /*examples*/, double /*loss*/) const {
    return Json::object();
  }

  /// If not, the split is scored by its loss alone, and nothing below is called.
  [[nodiscard]] virtual bool makes_predictions() const { return true; }
  [[nodiscard]] virtual std::vector<Json> predict(const data::Indices& /*examples*/) const {
    return {};
  }
  /// The loss and the predictions, for tasks that get them from one pass.
  [[nodiscard]] virtual Assessment assess(const data::Indices& examples) const {
    return {loss(examples, {}).item<double>(), predict(examples)};
  }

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

/// A model with its data. The trainer knows tasks only through this.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  [[nodiscard]] virtual nn::Parameters& parameters() = 0;
  /// One of `split_names()`; null if the config does not give it.
  [[nodiscard]] virtual const Split* split(const std::string& name) const = 0;

  /// "train" is trained on and "valid" picks the best model. All but "train" are scored at the end.
  [[nodiscard]] virtual std::vector<std::string> split_names() const {
    return {"train", "valid", "test"};
  }

  /// Of the starting weights, their config and the tokenizer.
  [[nodiscard]] virtual std::string model_fingerprint() const = 0;
  /// Roughly what the backward pass needs kept.
  [[nodiscard]] virtual std::int64_t activation_bytes_per_token() const = 0;
  /// Writes the files of a model folder other than the weights: its config and tokenizer.
  virtual void describe_model(const std::filesystem::path& folder) const = 0;
};

}  // namespace nlptrain::train
