#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include "nlptrain/config/options.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/model_source.h"
#include "nlptrain/train/config.h"

namespace nlptrain::train {
class Task;
}
namespace nlptrain::tasks {

/// A schedule's rate and warm-up, whose defaults depend on what else was given.
struct RateSettings {
  std::optional<double> rate;
  std::optional<std::int64_t> warmup_steps;
  std::optional<double> warmup_ratio;

  /// Fills in what is missing from these defaults.
  optim::Schedule settle(optim::ScheduleShape shape, double usual_rate, std::int64_t usual_warmup);
};

/// Those settings of every run whose defaults a task decides.
struct RunSettings {
  optim::ScheduleShape schedule = optim::ScheduleShape::kLinear;
  RateSettings rate;
  bool has_adapters = false;
  std::optional<std::int64_t> rate_batch_size;  ///< The batch size that the rates are meant for.
  train::RunConfig run;
  SyntheticPlan synthetic;
};

/// For each key that was given, the number from 1 of the last layer that gave it.
using Precedence = std::map<std::string, std::size_t>;

/// A task's own settings. Making one sets the task's defaults among the run's settings too.
class TaskSettings {
 public:
  TaskSettings() = default;
  TaskSettings(const TaskSettings&) = delete;
  TaskSettings& operator=(const TaskSettings&) = delete;
  virtual ~TaskSettings() = default;

  /// Its keys, bound to their fields. To be called before any is set.
  [[nodiscard]] virtual config::Options options() = 0;
  /// Fills in the defaults that depend on other keys, the rates among them, and checks the keys.
  virtual void settle(Precedence& precedence) = 0;

  [[nodiscard]] virtual const ModelSource& model() const = 0;
  /// An InputError if the config does not name the data to train on, or to evaluate on.
  virtual void require_data(Purpose purpose) const = 0;
  /// Whether an exported model keeps the key's value, as a default for using it.
  [[nodiscard]] virtual bool goes_with_model(const std::string& key) const = 0;
  /// Takes the defaults that follow from the model's files. To be called before `load`. Collective.
  virtual void adopt_model(const Context& /*context*/) {}

  /// Its settings as `generate` in `transformers` takes them; null if that cannot run the model.
  [[nodiscard]] virtual Json generation_config() const { return {}; }

  /// Loads the model and the data, which fills in more settings. Collective.
  [[nodiscard]] virtual std::unique_ptr<train::Task> load(const Context& context) = 0;
};

inline constexpr std::array kSplitKeys{"data.train", "data.valid", "data.test"};

bool has_data_to_score(bool has_train, bool has_valid_or_test, double valid_fraction);

/// For `require_data`, where the splits are named by `data.train`, `data.valid` and `data.test`.
void require_splits(Purpose purpose, bool has_train, bool has_valid_or_test, double valid_fraction);

config::Option valid_fraction_option(double& fraction);

/// For a config that has `data.valid`. A flag for one way to validate replaces the file's other
/// way: `fraction` becomes 0, or else the files are to be dropped.
bool keeps_valid_files(double& fraction, Precedence& precedence);

/// For a task with one parameter group: its schedule, with these defaults.
void settle_one_rate(RunSettings& settings, double rate, std::int64_t warmup_steps);
/// By `train.lr_batch_size`, once the groups are settled.
void scale_rates(RunSettings& settings);
/// An InputError for a Noam schedule that peaks too low to learn anything.
void require_useful_rates(const RunSettings& settings);

/// Lowers the minimum to a maximum from a later layer. Any other clash is an InputError.
void settle_output_lengths(std::int64_t& min_length, std::int64_t max_length,
                           Precedence& precedence);

}  // namespace nlptrain::tasks
