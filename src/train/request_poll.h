#pragma once

#include <cstdint>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/comm/stop.h"
#include "nlptrain/core/system.h"

namespace nlptrain::train {

/// What signals, clocks and the writer of checkpoints ask of the ranks between two steps.
struct Requests {
  comm::StopCause stop = comm::StopCause::kNone;
  bool save = false;
  bool report_failed_save = false;
  bool publish = false;  ///< Holds only once every rank asks for it.

  [[nodiscard]] bool any() const {
    return stop != comm::StopCause::kNone || save || report_failed_save || publish;
  }
};

/// Gives all ranks the same requests before the same step. It uses only the hosts, so no GPU is
/// waited for, and where steps are short it lets several pass between exchanges.
class RequestPoll {
 public:
  explicit RequestPoll(const comm::Communicator& ranks) : ranks_(ranks) {}

  /// Call before each step, with what this rank still asks for. Collective.
  Requests agree(const Requests& own);

 private:
  const comm::Communicator& ranks_;
  std::int64_t calls_ = 0;  // Since the last exchange.
  std::int64_t calls_per_exchange_ = 1;
  Stopwatch since_exchange_;
  bool is_first_ = true;
};

}  // namespace nlptrain::train
