#pragma once

#include <mpi.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "mpi_communicator.h"
#include "nlptrain/comm/mpi_session.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/system.h"

namespace nlptrain::comm {

/// A thread by which the root and each other rank show one another that they are alive, whatever
/// their main threads are doing. So a slow rank is told from a frozen or unreachable one, which
/// ends the job. The beats also carry requests to stop.
class Heartbeat {
 public:
  /// Takes ownership of `handle`. Collective.
  explicit Heartbeat(MPI_Comm handle);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  /// Waits until the peers leave too, so that no message outlives MPI. Collective.
  ~Heartbeat();

  void set_timeout(double seconds) { wanted_timeout_ = seconds; }
  void note_step(std::int64_t step) { step_ = step; }

 private:
  struct Beat {
    StopCause stop = StopCause::kNone;
    bool is_last = false;
    bool operator==(const Beat&) const = default;
  };

  struct Peer {
    int rank = 0;
    std::string host;
    double silence = 0;
    bool has_left = false;
    Beat sent;
    Stopwatch since_sent;
    MPI_Request sending = MPI_REQUEST_NULL;
  };

  void patrol();
  void receive_beats();
  void send_beat(Peer& peer) const;
  void end_job_if_silent() const;
  void end_job_if_start_up_ignores_stop(double elapsed);
  [[noreturn]] void end_job(const std::string& cause) const;

  MpiCommunicator ranks_;
  std::vector<Peer> peers_;  // The root's are all other ranks; theirs is the root.
  std::atomic<double> wanted_timeout_ = kDefaultRankTimeout;
  std::atomic<std::int64_t> step_ = 0;
  double timeout_ = kDefaultRankTimeout;
  double locked_out_ = 0;
  double stop_ignored_ = 0;
  bool is_leaving_ = false;
  Stopwatch since_patrol_;
  std::jthread thread_;
};

}  // namespace nlptrain::comm
