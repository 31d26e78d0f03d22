#include "nlptrain/cli/command_line.h"

#include <algorithm>
#include <boost/program_options.hpp>
#include <sstream>

#include "nlptrain/cli/environment.h"
#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/config/spelling.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/log.h"
#include "nlptrain/core/strings.h"

namespace nlptrain::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;

std::string overview(const std::vector<Command>& commands) {
  std::string text =
      "nlptrain trains NLP models, alone or data-parallel under mpirun.\n\nCommands:\n";
  for (const Command& command : commands)
    text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text +
         fmt::format("\nExample:\n  {}\n\n`nlptrain COMMAND --help` lists a command's flags.\n",
                     commands.front().example);
}

class Parser {
 public:
  explicit Parser(const Command& command) : command_(command) {
    flags_.add_options()("help,h", "show this text");
    for (const Argument& argument : command.arguments) {
      auto* value = po::value<std::string>()->value_name(
          argument.placeholder.empty() ? "VALUE" : argument.placeholder);
      flags_.add_options()(argument.name.c_str(),
                           argument.placeholder.empty() ? value->implicit_value("true") : value,
                           argument.help.c_str());
      if (argument.positional) positions_.add(argument.name.c_str(), argument.repeats ? -1 : 1);
    }
    for (const KeyDescription& option : keys_of(command)) {
      auto* value = po::value<std::string>()->value_name("VALUE");
      flags_.add_options()(option.key.c_str(),
                           option.is_switch ? value->implicit_value("true") : value,
                           option.help.c_str());
    }
  }

  [[nodiscard]] std::string help() const {
    std::ostringstream flags;
    flags << flags_;
    return fmt::format("Usage: {}\n\n{}\n\nExample:\n  {}\n\n{}", usage_of(command_),
                       command_.summary, command_.example, flags.str());
  }

  void parse(const std::vector<std::string>& words, Invocation& invocation) const {
    for (const po::option& flag : split_into_flags(words)) {
      const std::string value = flag.value.empty() ? "true" : flag.value.front();
      const auto argument = std::ranges::find(command_.arguments, flag.string_key, &Argument::name);
      if (argument != command_.arguments.end()) {
        if (argument->repeats) invocation.repeated.push_back(value);
        invocation.arguments[flag.string_key] = value;
      } else if (value == "null" || value.starts_with('{')) {
        invocation.overrides[flag.string_key] = parse_json(value, "--" + flag.string_key);
      } else {
        invocation.overrides[flag.string_key] = value;
      }
    }
    for (const Argument& argument : command_.arguments) {
      if (argument.optional || invocation.arguments.contains(argument.name)) continue;
      throw InputError("{} is missing; for example: {}",
                       argument.positional ? argument.placeholder : "--" + argument.name,
                       command_.example);
    }
  }

 private:
  [[nodiscard]] std::vector<po::option> split_into_flags(
      const std::vector<std::string>& words) const {
    // An abbreviation would stop working as soon as a release added a key that shares it.
    constexpr int kStyle =
        po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    try {
      return po::command_line_parser(words)
          .options(flags_)
          .positional(positions_)
          .style(kStyle)
          .run()
          .options;
    } catch (const po::unknown_option& error) {
      const std::string flag = error.get_option_name();
      std::vector<std::string> names;
      for (const auto& known : flags_.options()) names.push_back(known->long_name());
      const std::string name = flag.substr(0, flag.find('='));
      throw InputError(
          "{}: no such flag for {}; {}", name, command_.name,
          config::suggestion(name.substr(std::min(name.find_first_not_of('-'), name.size())), names,
                             "--"));
    } catch (const po::error& error) {
      throw InputError("{}; for example: {}", error.what(), command_.example);
    }
  }

  const Command& command_;
  po::options_description flags_{"Flags", kHelpWidth};
  po::positional_options_description positions_;
};

}  // namespace

std::string usage_of(const Command& command) {
  std::string usage = "nlptrain " + command.name;
  for (const Argument& argument : command.arguments) {
    const std::string words =
        argument.positional
            ? argument.placeholder + (argument.repeats ? "..." : "")
            : std::string(trim(fmt::format("--{} {}", argument.name, argument.placeholder)));
    usage += argument.optional ? " [" + words + "]" : " " + words;
  }
  return usage;
}

std::vector<KeyDescription> keys_of(const Command& command) {
  std::vector<KeyDescription> keys = all_keys();
  std::erase_if(keys, [&](const KeyDescription& option) {
    return std::ranges::none_of(command.key_prefixes, [&](const std::string& prefix) {
      return prefix.empty() ? command_of_key(option.key).empty() : option.key.starts_with(prefix);
    });
  });
  return keys;
}

void print(const comm::Communicator& ranks, const std::string& text) {
  comm::on_root(ranks, [&] { write_file("-", log::printable(text)); });
}

void run_command_line(const comm::MpiSession& session, const std::vector<Command>& commands,
                      std::vector<std::string> words) {
  const comm::Communicator& ranks = session.world();
  const auto asks_for_help = [](const std::string& word) {
    return word == "--help" || word == "-h";
  };
  if (words.empty()) throw InputError("no command; `nlptrain --help` lists them");
  if (asks_for_help(words.front()) || words.front() == "--version") {
    print(ranks, words.front() == "--version" ? describe_versions() : overview(commands));
    return;
  }

  auto command = commands.begin();
  if (!words.front().starts_with('-')) {
    command = std::ranges::find(commands, words.front(), &Command::name);
    if (command == commands.end())
      throw InputError("{}: no such command; `nlptrain --help` lists them", words.front());
    words.erase(words.begin());
  }
  if (!command->can_resume) comm::refuse_stop_requests();
  const Parser parser(*command);
  if (std::ranges::any_of(words, asks_for_help)) {
    print(ranks, parser.help());
    return;
  }
  Invocation invocation{.session = session, .ranks = ranks, .overrides = Json::object()};
  parser.parse(words, invocation);
  session.require_whole_job();
  command->run(invocation);
}

}  // namespace nlptrain::cli
