#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include "nlptrain/nn/keeping.h"
#include "nlptrain/nn/parameters.h"
#include "nlptrain/train/split.h"

namespace nlptrain::train {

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

  /// Whether scoring "valid" picks a setting, such as a threshold, that goes with the model.
  [[nodiscard]] virtual bool calibrates() const { return false; }
  /// Takes that setting from those scores, for the other splits and the export.
  virtual void calibrate(const Json& /*scores*/) {}

  /// Of the starting weights, their config and the tokenizer.
  [[nodiscard]] virtual std::string model_fingerprint() const = 0;
  /// Roughly what the backward pass needs kept for a token.
  [[nodiscard]] virtual std::int64_t activation_bytes(const nn::Keeping& keeping) const = 0;
  /// Of a loss over a vocabulary; 0 if there is none.
  [[nodiscard]] virtual std::int64_t output_vocabulary() const { return 0; }
  /// Writes the files of a model folder other than the weights: its config and tokenizer.
  virtual void describe_model(const std::filesystem::path& folder) const = 0;
};

}  // namespace nlptrain::train
