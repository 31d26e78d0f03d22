#include "nlptrain/app/task_settings.h"

#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::app {

std::vector<TaskKind> all_task_kinds() {
  return {summarization_kind(), glue_kind(), classification_kind()};
}

std::string task_names() {
  std::vector<std::string> names;
  for (const TaskKind& kind : all_task_kinds()) names.push_back(kind.name);
  return join(names, ", ");
}

TaskKind find_task_kind(const Json& name) {
  for (const TaskKind& kind : all_task_kinds()) {
    if (name == kind.name) return kind;
  }
  throw InputError("expected one of: {}, got {}", task_names(), utf8_prefix(to_line(name), 80));
}

void require_splits(tasks::Purpose purpose, bool has_train, bool has_valid_or_test) {
  if (purpose == tasks::Purpose::kTrain && !has_train)
    throw InputError("data.train: missing; name the training data");
  if (purpose == tasks::Purpose::kEvaluate && !has_valid_or_test)
    throw InputError("data.valid, data.test: both missing; name the data to score");
}

}  // namespace nlptrain::app
