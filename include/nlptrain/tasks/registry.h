#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include "nlptrain/tasks/settings.h"

namespace nlptrain::tasks {

struct TaskKind {
  std::string name;
  std::unique_ptr<TaskSettings> (*make_settings)(RunSettings&);

  /// For `nlptrain init`. In the config, `@` at the start of a string stands for the folder.
  std::map<std::string, std::string> (*sample_files)();
  std::string_view sample_config;

  /// Optional. Whether a model with this `config.json` is for the task.
  bool (*claims)(const Json& model_config) = nullptr;
};

template <class Settings, auto... kArguments>
std::unique_ptr<TaskSettings> make_settings(RunSettings& run) {
  return std::make_unique<Settings>(run, kArguments...);
}

std::vector<TaskKind> all_task_kinds();
/// "summarization, glue, ..."
std::string task_names();
/// An InputError if `name` is no task's.
TaskKind find_task_kind(const Json& name);

/// For a model that nlptrain did not export. Loading it will say if it is not fit for the task.
std::string guess_task(const Json& model_config);

}  // namespace nlptrain::tasks
