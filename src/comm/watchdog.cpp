#include "nlptrain/comm/watchdog.h"

#include <cstdlib>

#include "nlptrain/core/error.h"
#include "nlptrain/core/log.h"

namespace nlptrain::comm {

Watchdog::Watchdog(double seconds, int rank, std::string advice)
    : seconds_(seconds),
      rank_(rank),
      advice_(std::move(advice)),
      thread_(std::bind_front(&Watchdog::patrol, this)) {}

void Watchdog::watch(std::string operation, Probe is_over) {
  const std::scoped_lock lock(mutex_);
  arrivals_.push_back({std::move(operation), std::move(is_over)});
}

void Watchdog::patrol(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPause(100);
  std::list<Watched> watched;
  while (!stop.stop_requested()) {
    watched.remove_if(std::bind_front(&Watchdog::is_over, this));
    std::unique_lock lock(mutex_);
    sleep_.wait_for(lock, stop, kPause, [] { return false; });
    watched.splice(watched.end(), arrivals_);
  }
}

bool Watchdog::is_over(const Watched& watched) const {
  try {
    if (watched.is_over()) return true;
    if (watched.age.seconds() < seconds_) return false;
    throw Error("not finished after {} s, so a rank or a link is stuck; gpu.timeout sets the limit",
                seconds_);
  } catch (const std::exception& error) {
    log::failure(fmt::format("{}: {}{} (rank {} on {})", watched.operation, error.what(), advice_,
                             rank_, host_name()));
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace nlptrain::comm
