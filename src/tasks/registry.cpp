#include "nlptrain/tasks/registry.h"
#include "chat/task.h"
#include "classification/task.h"
#include "lm/task.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/strings.h"
#include "qa/task.h"
#include "summarization/task.h"
#include "tagging/task.h"
#include "translation/task.h"

namespace nlptrain::tasks {

std::vector<TaskKind> all_task_kinds() {
  return {summarization::kind(),  classification::glue_kind(),
          classification::kind(), lm::kind(),
          translation::kind(),    chat::kind(),
          tagging::kind(),        qa::kind()};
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

std::string guess_task(const Json& model_config) {
  for (const TaskKind& kind : all_task_kinds()) {
    if (kind.claims != nullptr && kind.claims(model_config)) return kind.name;
  }
  return classification::kind().name;
}

}  // namespace nlptrain::tasks
