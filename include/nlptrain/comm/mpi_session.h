#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "nlptrain/comm/communicator.h"

namespace nlptrain::comm {

constexpr double kDefaultRankTimeout = 300;

/// MPI from start to end. A process has at most one; without a launcher it is a job of one rank.
class MpiSession {
 public:
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

  [[nodiscard]] const Communicator& world() const;

  /// Throws an InputError if srun started several tasks that MPI could not join into one job.
  void require_whole_job() const;

  /// The seconds for which a rank may give no sign of life before the job is ended. A rank that is
  /// only slow gives signs. Call it on every rank.
  void set_rank_timeout(double seconds) const;
  /// For the message about a silent rank.
  void note_step(std::int64_t step) const;

  /// Reports a failure once for the job. If every rank calls this within a few seconds, the root
  /// logs its message and the call returns the root's status. Otherwise the others may be stuck in
  /// a collective, so this rank logs its message, rank and host, and aborts the job.
  [[nodiscard]] int fail(int status, std::string_view message) const;
  /// Logs the message with this rank and its host, and ends the job at once.
  [[noreturn]] void abort(int status, std::string_view message) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The last line of a run that was `Stopped` by `cause`. It does not throw.
void log_stop(std::string_view cause);

std::string mpi_version();

}  // namespace nlptrain::comm
