#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string_view>

#include "nlptrain/comm/communicator.h"

/// This process's wish to stop early. It belongs to the process because signals do. The session's
/// heartbeat carries it to the other ranks, but only a collective makes them agree on it.
namespace nlptrain::comm {

/// `EX_TEMPFAIL`: the run stopped early, and goes on if it is launched again.
constexpr int kStoppedStatus = 75;

enum class StopCause : std::uint8_t {
  kNone,
  kUserSignal,
  kTerminate,
  kInterrupt,
  kTimeLimit,
  kJobEnd,
};

std::string_view name_of(StopCause cause);

/// Unwinds a run that is to stop; its message completes "stopped by". It is not an `Error`, so that
/// code which recovers from those lets it pass.
class Stopped : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Makes SIGUSR1, SIGTERM and SIGINT requests to stop. A second Ctrl-C ends the process at once.
void catch_stop_signals();

/// For commands with nothing to save: SIGTERM and SIGINT end the process, now if one has already
/// come, and all other requests are ignored.
void refuse_stop_requests();

/// The first request stands.
void request_stop(StopCause cause);
/// Requests a stop once `seconds_since_launch()` reaches `seconds`. The earliest deadline stands.
void request_stop_at(double seconds, StopCause cause);
double seconds_since_launch();

StopCause requested_stop();

/// For long loops. It throws on this rank alone, so the caller must run under `stop_together`.
void throw_if_stop_requested();

/// Runs `work`, which must not communicate, on every rank. If it is `Stopped` on any, all throw.
void stop_together(const Communicator& ranks, const std::function<void()>& work);

/// Until `end_start_up` there is nothing to save. So a request is heeded by any `on_all`, and ends
/// the process if none comes soon.
bool is_starting_up();
void end_start_up();

}  // namespace nlptrain::comm
