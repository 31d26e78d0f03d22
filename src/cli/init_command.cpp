#include "nlptrain/cli/commands.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/tasks/registry.h"

namespace nlptrain::cli {
namespace {

void write_sample(const tasks::TaskKind& kind, const fs::path& folder) {
  // Absolute paths, so that the config works from any working directory.
  const std::string quoted = to_line(fs::weakly_canonical(fs::absolute(folder)).string());
  auto files = kind.sample_files();
  files["config.json"] =
      replace_all(kind.sample_config, "\"@", quoted.substr(0, quoted.size() - 1));
  for (const auto& [name, content] : files) {
    if (fs::exists(folder / name))
      throw InputError("{}: it exists, and init replaces nothing", (folder / name).string());
  }
  for (const auto& [name, content] : files) {
    io::make_folder((folder / name).parent_path());
    io::write_file_atomically(folder / name, content);
  }
  log::info("wrote a config and a sample of generated text; next: nlptrain --config {}",
            (folder / "config.json").string());
}

}  // namespace

void init_command(const Invocation& invocation) {
  const tasks::TaskKind kind =
      blaming("TASK", [&] { return tasks::find_task_kind(invocation.arguments.at("task")); });
  comm::on_root(invocation.ranks, [&] { write_sample(kind, invocation.arguments.at("dir")); });
}

}  // namespace nlptrain::cli
