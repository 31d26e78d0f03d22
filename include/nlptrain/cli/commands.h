#pragma once

#include <vector>

#include "nlptrain/cli/command_line.h"

namespace nlptrain::cli {

/// All commands, the default one first.
std::vector<Command> all_commands();

void train_command(const Invocation& invocation);
void check_command(const Invocation& invocation);
void report_command(const Invocation& invocation);
void eval_command(const Invocation& invocation);
void predict_command(const Invocation& invocation);
void bench_command(const Invocation& invocation);
void sweep_command(const Invocation& invocation);
void export_command(const Invocation& invocation);
void init_command(const Invocation& invocation);
void tokenize_command(const Invocation& invocation);
void score_command(const Invocation& invocation);

}  // namespace nlptrain::cli
