#pragma once

#include <memory>
#include <string>
#include <vector>

#include "nlptrain/cli/common_settings.h"
#include "nlptrain/tasks/registry.h"

namespace nlptrain::cli {

/// Values for some keys, nested or dotted, and where they came from: a file's name, or "" for
/// flags.
struct Layer {
  std::string origin;
  Json values;
  /// A model's own settings, which may be from another task. Keys that do not apply are ignored.
  bool is_advice = false;
  bool is_resumed_run = false;  ///< What that settled when it began.
};

/// Everything that a config says. Not movable, because its options point into it.
class Settings {
 public:
  /// Applies the layers in order, so that later ones win; then fills in the defaults that depend on
  /// other keys, and checks that the keys agree. A mistake is an InputError that names its key.
  explicit Settings(const std::vector<Layer>& layers);
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;
  ~Settings() = default;

  [[nodiscard]] const CommonSettings& common() const { return common_; }
  /// For a task to fill in.
  [[nodiscard]] tasks::SyntheticPlan& synthetic() { return common_.synthetic; }
  [[nodiscard]] tasks::TaskSettings& task() const { return *task_; }
  /// The task's keys, bound to their fields.
  [[nodiscard]] const config::Options& options() const { return options_; }
  /// Null if the key is not set, or not the task's.
  [[nodiscard]] Json value_of(const std::string& key) const;
  /// The models that a run reads, by their keys.
  [[nodiscard]] std::map<std::string, std::string> starting_models() const;

 private:
  CommonSettings common_;
  std::unique_ptr<tasks::TaskSettings> task_;
  config::Options options_;
};

struct KeyDescription {
  std::string key;
  std::string help;  ///< Names the tasks, unless all have the key.
  bool is_switch = false;
  bool is_whole = false;
};

/// Passes on the task's keys, at their defaults and in the order in which a config lists them.
void with_options_of(const tasks::TaskKind& kind,
                     const std::function<void(const config::Options&)>& use);

/// The keys of all tasks, each once.
std::vector<KeyDescription> all_keys();

/// The sources and the encoding that flags give, for a command that does not know the task.
CommonSettings settings_in(const Json& flags);

}  // namespace nlptrain::cli
