#include "nlptrain/comm/stop.h"

#include <array>
#include <atomic>
#include <csignal>
#include <limits>
#include <string>

#include "nlptrain/comm/agreement.h"
#include "nlptrain/core/file.h"
#include "nlptrain/core/system.h"

namespace nlptrain::comm {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// Wrappers such as `timeout` deliver one Ctrl-C twice.
constexpr double kSecondsOfOneInterrupt = 1;

const Stopwatch since_launch;
std::atomic<StopCause> request = StopCause::kNone;
std::atomic<double> first_interrupt = kNever;
std::atomic<double> deadline = kNever;
std::atomic<StopCause> deadline_cause = StopCause::kNone;
std::atomic<bool> takes_requests = true;
std::atomic<bool> starting_up = true;

static_assert(std::atomic<double>::is_always_lock_free, "a signal handler uses these");

void end_by(int signal) {
  remove_doomed_files();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_signal(int signal) {
  if (signal != SIGINT) {
    request_stop(signal == SIGTERM ? StopCause::kTerminate : StopCause::kUserSignal);
    return;
  }
  request_stop(StopCause::kInterrupt);
  const double now = since_launch.seconds();
  if (first_interrupt == kNever) first_interrupt = now;
  if (now - first_interrupt > kSecondsOfOneInterrupt) end_by(SIGINT);
}

}  // namespace

std::string_view name_of(StopCause cause) {
  constexpr std::array kNames{"nothing", "SIGUSR1",          "SIGTERM",
                              "SIGINT",  "train.time_limit", "SLURM_JOB_END_TIME"};
  return kNames.at(static_cast<std::size_t>(cause));
}

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) ::sigaction(signal, &action, nullptr);
}

void refuse_stop_requests() {
  takes_requests = false;
  for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, end_by);
  if (request == StopCause::kTerminate) end_by(SIGTERM);
  if (request == StopCause::kInterrupt) end_by(SIGINT);
}

void request_stop(StopCause cause) {
  StopCause none = StopCause::kNone;
  request.compare_exchange_strong(none, cause);
}

void request_stop_at(double seconds, StopCause cause) {
  if (seconds >= deadline) return;
  deadline_cause = cause;
  deadline = seconds;
}

double seconds_since_launch() {
  return since_launch.seconds();
}

StopCause requested_stop() {
  if (!takes_requests) return StopCause::kNone;
  if (since_launch.seconds() >= deadline) request_stop(deadline_cause);
  return request;
}

void throw_if_stop_requested() {
  const StopCause cause = requested_stop();
  if (cause == StopCause::kNone) return;
  throw Stopped(std::string(name_of(cause)) + (starting_up ? " during start-up" : ""));
}

void stop_together(const Communicator& ranks, const std::function<void()>& work) {
  double cause = 0;
  try {
    work();
  } catch (const Stopped&) {
    cause = static_cast<double>(requested_stop());
  }
  cause = largest(ranks, cause);
  if (cause == 0) return;
  request_stop(static_cast<StopCause>(static_cast<int>(cause)));
  throw_if_stop_requested();
}

bool is_starting_up() {
  return starting_up;
}

void end_start_up() {
  starting_up = false;
}

}  // namespace nlptrain::comm
