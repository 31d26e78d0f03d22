#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "nlptrain/comm/communicator.h"

namespace nlptrain::comm {

/// How work on a group of ranks ended.
struct Outcome {
  enum class Kind : std::uint8_t { kDone, kStopped, kBadInput, kFailed };

  Kind kind = Kind::kDone;
  std::string message;
  std::string place;  ///< "rank 1 on HOST", if the root did not fail by itself.

  [[nodiscard]] bool has_failed() const { return kind >= Kind::kBadInput; }
};

/// This rank's own. It does not communicate.
Outcome outcome_of(const std::function<void()>& work);

/// Runs `work` on a communicator of its own, and leaves `ranks` fit for more even if it throws on
/// one rank alone: the others then throw from the collective that they wait in, MPI's or NCCL's.
/// All get the same outcome. `Stopped` must be thrown on all ranks. Collective.
///
/// A rank that fails before it has heard of another's failure calls `on_first_failure`, without
/// waiting for the others.
Outcome attempt(const Communicator& ranks, const std::function<void(const Communicator&)>& work,
                const std::function<void(const Outcome&)>& on_first_failure = {});

}  // namespace nlptrain::comm
