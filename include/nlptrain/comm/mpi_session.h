#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "nlptrain/comm/communicator.h"

namespace nlptrain::comm {

/// MPI from start to end. A process has at most one; without a launcher it is a job of one rank.
class MpiSession {
 public:
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

  [[nodiscard]] const Communicator& world() const;

  /// Reports a failure once for the job. If every rank calls this within a few seconds, the root
  /// logs its message and the call returns the root's status. Otherwise the others may be stuck in
  /// a collective, so this rank logs its message, rank and host, and aborts the job.
  [[nodiscard]] int fail(int status, std::string_view message) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string mpi_version();

}  // namespace nlptrain::comm
