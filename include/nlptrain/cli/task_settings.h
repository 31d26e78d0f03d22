#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <array>
#include "nlptrain/cli/deadlines.h"
#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/config/options.h"
#include "nlptrain/data/split_files.h"
#include "nlptrain/ops/device_config.h"
#include "nlptrain/tasks/context.h"
#include "nlptrain/tasks/model_source.h"
#include "nlptrain/tools/bench/config.h"
#include "nlptrain/tools/sweep/config.h"
#include "nlptrain/train/config.h"

namespace nlptrain::train {
class Task;
}

namespace nlptrain::cli {

/// A schedule's rate and warm-up, whose defaults depend on what else was given.
struct RateSettings {
  std::optional<double> rate;
  std::optional<std::int64_t> warmup_steps;
};

/// The settings that every task has.
struct CommonSettings {
  std::string task;
  std::string output_dir;
  std::string cache_dir;
  std::filesystem::path token_cache;  ///< Follows from `cache_dir`, as `sources.cache` does.
  remote::Config sources;
  records::Dialect dialect;
  std::optional<double> max_unknown;
  std::vector<std::string> keep;
  bool is_resuming = false;
  std::string copy_to;
  bool export_zip = false;
  ops::DeviceConfig hardware;
  std::optional<std::int64_t> threads;
  double rank_timeout = comm::kDefaultRankTimeout;
  Deadlines deadlines;
  optim::ScheduleShape schedule = optim::ScheduleShape::kLinear;
  RateSettings rate;
  std::optional<std::int64_t> rate_batch_size;  ///< The batch size that the rates are meant for.
  train::RunConfig run;
  sweep::Config sweep;
  bench::Config bench;
  tasks::SyntheticPlan synthetic;
};

/// For each key that was given, the number from 1 of the last layer that gave it.
using Precedence = std::map<std::string, std::size_t>;

/// A task's own settings. Making one sets the task's defaults among the common settings too.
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

  [[nodiscard]] virtual const tasks::ModelSource& model() const = 0;
  /// An InputError if the config does not name the data to train on, or to evaluate on.
  virtual void require_data(tasks::Purpose purpose) const = 0;
  /// Whether an exported model keeps the key's value, as a default for using it.
  [[nodiscard]] virtual bool goes_with_model(const std::string& key) const = 0;
  /// Takes the defaults that follow from the model's files. To be called before `load`. Collective.
  virtual void adopt_model(const tasks::Context& /*context*/) {}

  /// Its settings as `generate` in `transformers` takes them; null if that cannot run the model.
  [[nodiscard]] virtual Json generation_config() const { return {}; }

  /// Loads the model and the data, which fills in more settings. Collective.
  [[nodiscard]] virtual std::unique_ptr<train::Task> load(const tasks::Context& context) = 0;
};

template <class Settings, auto... kArguments>
std::unique_ptr<TaskSettings> make_settings(CommonSettings& common) {
  return std::make_unique<Settings>(common, kArguments...);
}

struct TaskKind {
  std::string name;
  std::unique_ptr<TaskSettings> (*make_settings)(CommonSettings&);
  /// For `nlptrain init`. In the config, `@` at the start of a string stands for the folder.
  std::map<std::string, std::string> (*sample_files)();
  std::string_view sample_config;
};

TaskKind summarization_kind();
TaskKind glue_kind();
TaskKind classification_kind();
TaskKind lm_kind();
TaskKind translation_kind();

std::vector<TaskKind> all_task_kinds();
/// "summarization, glue, ..."
std::string task_names();
/// An InputError if `name` is no task's.
TaskKind find_task_kind(const Json& name);

/// For `require_data`, where the splits are named by `data.train`, `data.valid` and `data.test`.
void require_splits(tasks::Purpose purpose, bool has_train, bool has_valid_or_test);

/// For a task with one parameter group: its schedule, with these defaults.
void settle_one_rate(CommonSettings& settings, double rate, std::int64_t warmup_steps);
/// By `train.lr_batch_size`, once the groups are settled.
void scale_rates(CommonSettings& settings);
/// An InputError for a Noam schedule that peaks too low to learn anything.
void require_useful_rates(const CommonSettings& settings);

/// Lowers the minimum to a maximum from a later layer. Any other clash is an InputError.
void settle_output_lengths(std::int64_t& min_length, std::int64_t max_length,
                           Precedence& precedence);

/// "bench" or "sweep" if only that command heeds the key, and else nothing. Other commands allow
/// such a key in a file, and leave it out of what they save.
std::string_view command_of_key(const std::string& key);

/// The keys that every task has.
config::Options common_options(CommonSettings& settings);
config::Options model_options(tasks::ModelSource& model);

// Keys that several tasks have.
config::Options freezing_options(tasks::ModelSource& model);
config::Options bench_length_options(tasks::SyntheticPlan& synthetic);
config::Options split_options(std::string& train, std::string& valid, std::string& test);

inline constexpr std::array kSplitKeys{"data.train", "data.valid", "data.test"};

/// Those keys, where each may be two line-aligned files.
struct AlignedSplits {
  std::array<data::SplitSource*, 3> splits;
  std::string source;  ///< The key of the first file.
  std::string target;

  [[nodiscard]] config::Options options() const;
  /// An InputError for a second file without a first.
  void check() const;
};

}  // namespace nlptrain::cli
