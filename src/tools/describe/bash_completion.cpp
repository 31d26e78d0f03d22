#include "descriptions.h"
#include "nlptrain/cli/commands.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::describe {
namespace {

// Where it offers nothing, bash completes file names.
constexpr std::string_view kScript = R"(# Bash completion for nlptrain.

_nlptrain() {
  local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} choices=
  [[ $command == -* ]] && command=@DEFAULT@
  if [[ $word == -* ]]; then
    case $command in
@FLAGS@    esac
    ((COMP_CWORD > 1)) || choices+=" --version"
  elif ((COMP_CWORD == 1)); then
    choices="@COMMANDS@"
  elif [[ $command == init ]] && ((COMP_CWORD == 2)); then
    choices="@TASKS@"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _nlptrain nlptrain
)";

}  // namespace

std::string bash_completion() {
  std::vector<std::string> names;
  std::string cases;
  for (const cli::Command& command : cli::all_commands()) {
    std::vector<std::string> flags{"--help"};
    for (const cli::Argument& argument : command.arguments) {
      if (!argument.positional) flags.push_back("--" + argument.name);
    }
    for (const cli::KeyDescription& option : cli::keys_of(command))
      flags.push_back("--" + option.key);
    cases += fmt::format("      {}) choices=\"{}\" ;;\n", command.name, join(flags, " "));
    names.push_back(command.name);
  }
  std::string script(kScript);
  for (const auto& [mark, text] : {std::pair("@DEFAULT@", names.front()),
                                   {"@FLAGS@", cases},
                                   {"@COMMANDS@", join(names, " ")},
                                   {"@TASKS@", replace_all(tasks::task_names(), ",", "")}})
    script = replace_all(script, mark, text);
  return script;
}

}  // namespace nlptrain::describe
