#pragma once

#include <map>
#include <string>
#include <vector>

#include "nlptrain/cli/settings.h"
#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/core/json.h"

namespace nlptrain::cli {

struct Invocation {
  const comm::MpiSession& session;
  const comm::Communicator& ranks;
  std::map<std::string, std::string>
      arguments;                      ///< The command's own; only optional ones may be absent.
  std::vector<std::string> repeated;  ///< The values of the argument that repeats.
  Json overrides;                     ///< Config keys given as flags.
};

struct Argument {
  std::string name;
  std::string placeholder;  ///< Empty for a switch.
  std::string help;
  bool positional = false;
  bool optional = false;
  bool repeats = false;  ///< Only the last positional one may.
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Argument> arguments;
  /// The config keys that it takes as flags, by how they start; "" stands for all that are not one
  /// command's own.
  std::vector<std::string> key_prefixes;
  void (*run)(const Invocation&);
  bool can_resume = false;  ///< So a signal makes it save and stop, rather than end at once.
};

/// "nlptrain init TASK DIR"
std::string usage_of(const Command& command);
/// The config keys that it takes as flags.
std::vector<KeyDescription> keys_of(const Command& command);

/// Runs the command that `words` name, or the first of `commands` if they start with a flag.
void run_command_line(const comm::MpiSession& session, const std::vector<Command>& commands,
                      std::vector<std::string> words);

/// Writes to standard output, on the root.
void print(const comm::Communicator& ranks, const std::string& text);

}  // namespace nlptrain::cli
