#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "nlptrain/comm/attempt.h"

namespace nlptrain::comm {

class MpiCommunicator;

/// How a rank that fails tells the others of an `attempt`, and how all agree on its outcome.
class Alarm {
 public:
  explicit Alarm(const Communicator& ranks);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  /// Whether a rank has failed, this one included. Any thread may ask.
  [[nodiscard]] bool is_raised() const;
  [[nodiscard]] bool is_concluded() const { return outcome_.has_value(); }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  /// Raises the alarm if `own` is a failure, and waits for all ranks. Later calls change nothing.
  const Outcome& conclude(const Outcome& own);
  /// For a rank whose peer has failed: concludes, and throws to unwind the attempt.
  [[noreturn]] void give_up();

  /// Leaves `clean_up` until the attempt is over on all ranks, however it ends.
  void defer(std::function<void()> clean_up) { deferred_.push_back(std::move(clean_up)); }
  void run_deferred();

 private:
  std::unique_ptr<MpiCommunicator> line_;
  std::optional<Outcome> outcome_;
  std::atomic<bool> has_failed_ = false;
  std::vector<std::function<void()>> deferred_;
};

/// Within an attempt in which a rank has failed, gives up. Call it before using the results of a
/// GPU's collectives, since aborted ones end with garbage in their buffers.
void heed_alarm(const Communicator& ranks);

}  // namespace nlptrain::comm
