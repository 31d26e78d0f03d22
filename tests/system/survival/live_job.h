#pragma once

#include <functional>
#include <string>

#include "system/end_to_end/runs.h"

/// Jobs that a test interferes with while they run.
namespace nlptrain::testing {

constexpr int kStopped = 75;
/// In place of a rank: mpirun.
constexpr int kLauncher = -1;

/// The tiny run's `changes` for one that no test will see the end of.
Flags endless(Flags changes = {});
/// Likewise, for one whose beam search takes minutes.
Flags long_winded(Flags changes = {});

/// The built nlptrain under mpirun.
class LiveJob {
 public:
  /// Each rank runs the shell commands of `prelude` first, with the program's words in `$@`.
  explicit LiveJob(const Words& arguments, Launch launch = {.ranks = 2},
                   const std::string& prelude = "");
  LiveJob(const LiveJob&) = delete;
  LiveJob& operator=(const LiveJob&) = delete;
  ~LiveJob() { job_.kill(); }

  // These throw the log if the job ends first.
  void wait_until(const std::function<bool()>& has_happened);
  void wait_for(const std::string& text_in_log);
  void outlive(double seconds);
  /// Leaves the root stopped, with a checkpoint of `run_folder` half written.
  void freeze_while_saving(const fs::path& run_folder);

  [[nodiscard]] pid_t process_of(int rank) const;
  void signal(int rank, int number) const;
  /// Also expects that no rank is left running.
  Outcome wait();
  /// Returns the log, or throws it unless the job exits with `status`.
  std::string wait(int status);

 private:
  int ranks_;
  Scratch processes_;
  Job job_;
};

/// The step of the run's newest checkpoint; 0 if it has none.
int newest_checkpoint(const fs::path& run_folder);
/// A checkpoint's digests of all its weights and moments.
std::string digests_in(const fs::path& checkpoint);
/// The files below a folder that are being written, or that a job left half written.
Words partial_files(const fs::path& folder);
/// Expects the same last checkpoint, model, predictions and metrics, and nothing half written.
void expect_same_ending(const fs::path& run_folder, const fs::path& reference);
/// Resumes the tiny run for some more steps, and compares it with an unbroken one as long.
void expect_to_end_as_if_unbroken(const fs::path& run_folder, Flags changes = {},
                                  const Launch& launch = {.ranks = 2});

}  // namespace nlptrain::testing
