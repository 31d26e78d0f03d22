#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nlptrain/core/json.h"

namespace nlptrain::sweep {

struct Trial {
  enum class State : std::uint8_t { kWaiting, kFinished, kFailed };

  /// `values` are those of the swept keys, and `hash` stands for all its settings. `glue` is the
  /// GLUE task's name, or empty for another `kind` of task.
  static Trial describe(const Json& values, const std::string& kind, const std::string& glue,
                        const std::string& hash);

  std::string name;  ///< Of its folder. It ends in the hash.
  Json values;
  std::string task;  ///< Shared by the trials whose scores can be compared.
  std::string glue_name;
  Json setting;  ///< The values that are neither the seed nor part of the task.
  double cost = 0;

  State state = State::kWaiting;
  Json results;
  std::string error;  ///< Of the last attempt, which may have been in an earlier launch.
  std::string host;
  double seconds = 0;  ///< Over the launches that ended in good order.

  /// What picks the best model, and its value on the validation split, if there is one.
  [[nodiscard]] std::string metric() const;
  [[nodiscard]] std::optional<double> score() const;
  [[nodiscard]] bool prefers_lower(const std::string& metric) const;
  /// Whether its score is of the same data, by the same measure.
  [[nodiscard]] bool is_comparable_with(const Trial& other) const;

  /// Whether its score is better, or equal with a lower loss. None is worse than any.
  [[nodiscard]] bool beats(const Trial& other) const;
};

using Trials = std::vector<Trial>;

/// The tasks, in the order in which they first come.
std::vector<std::string> tasks_of(const Trials& trials);
/// The task's finished trials, best first. Of equals, the earlier in `trials` leads.
std::vector<const Trial*> ranking(const Trials& trials, const std::string& task);

/// "train.lr=2e-05 seed=38"
std::string describe_values(const Json& values);

}  // namespace nlptrain::sweep
