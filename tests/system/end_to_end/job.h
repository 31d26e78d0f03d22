#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "support/scratch.h"

namespace nlptrain::testing {

using Words = std::vector<std::string>;

/// In place of a rank count: start the program without mpirun.
constexpr int kAlone = 0;

struct Launch {
  int ranks = kAlone;
  std::string input;
  Words mpirun_flags{"--oversubscribe", "--bind-to", "none"};
  /// Stands in for a full disk, if above 0.
  int max_file_bytes = 0;
  /// If not, it sees none. They are simulated if NLPTRAIN_SIMULATED_GPU is set.
  bool with_gpus = false;
  Words variables;  ///< Each as NAME=value.
  /// Shell commands that each rank runs first, with its number in `$rank`.
  std::string prelude;
};

struct Outcome {
  int status = 0;
  std::string output;
  std::string log;
};

/// The built nlptrain, running offline with a time limit. It is killed if it outlives this object.
class Job {
 public:
  explicit Job(const Words& arguments, const Launch& launch = {});
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  bool is_running();
  /// Standard error so far.
  [[nodiscard]] std::string log() const { return read_file(files_ / "log"); }
  /// Sends SIGKILL to every rank.
  void kill();
  Outcome wait();

 private:
  void reap(int options);

  Scratch files_;
  pid_t process_ = 0;
  std::optional<int> status_;
};

/// Runs a job to its end, and throws its log unless it exits with `status`.
Outcome run(const Words& arguments, const Launch& launch = {}, int status = 0);

}  // namespace nlptrain::testing
