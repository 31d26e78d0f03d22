#pragma once

#include <optional>

namespace nlptrain::cli {

/// When a launch stops by itself, in seconds.
struct Deadlines {
  double time_limit = 0;             ///< From the launch; 0 for none.
  std::optional<double> end_margin;  ///< Before the end of a Slurm job.
};

/// Requests a stop for each that applies.
void schedule_stop(const Deadlines& deadlines);

/// Ctrl-C leaves the ranks of `mpirun` no time to save, so users are told what does.
void log_how_to_stop();

}  // namespace nlptrain::cli
