#pragma once

#include <memory>
#include <optional>
#include <stdexcept>

#include "mpi_communicator.h"
#include "nlptrain/comm/attempt.h"

namespace nlptrain::comm {

/// Unwinds a rank whose peer has failed.
class Abandoned : public std::runtime_error {
 public:
  Abandoned() : std::runtime_error("another rank has failed") {}
};

/// How a rank that fails tells the others of an `attempt`, and how all agree on its outcome.
class Alarm {
 public:
  explicit Alarm(const Communicator& ranks) : line_(MpiCommunicator::copy_of(ranks)) {}

  [[nodiscard]] bool is_raised() const { return line_->waiting_sender().has_value(); }
  [[nodiscard]] bool is_concluded() const { return outcome_.has_value(); }
  [[nodiscard]] bool has_failed() const { return outcome_ && outcome_->has_failed(); }

  /// Raises the alarm if `own` is a failure, and waits for all ranks. Later calls change nothing.
  const Outcome& conclude(const Outcome& own);

 private:
  std::unique_ptr<MpiCommunicator> line_;
  std::optional<Outcome> outcome_;
};

}  // namespace nlptrain::comm
