#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "nlptrain/core/system.h"

namespace nlptrain::comm {

/// Ends the process with status 1 and a message if an operation fails or outlasts its deadline.
///
/// It polls from a thread of its own and does not throw, because a collective that never ends can
/// block the main thread inside any call to the driver. The launcher then ends the other ranks.
class Watchdog {
 public:
  /// Whether the operation is over. It throws if that has failed. The watchdog's thread calls it.
  using Probe = std::function<bool()>;

  /// `advice` ends the message.
  Watchdog(double seconds, int rank, std::string advice = {});

  void watch(std::string operation, Probe is_over);

 private:
  struct Watched {
    std::string operation;
    Probe is_over;
    Stopwatch age;
  };

  void patrol(const std::stop_token& stop);
  [[nodiscard]] bool is_over(const Watched& watched) const;

  double seconds_;
  int rank_;
  std::string advice_;
  std::mutex mutex_;
  std::condition_variable_any sleep_;
  std::list<Watched> arrivals_;
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace nlptrain::comm
