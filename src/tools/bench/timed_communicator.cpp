#include "timed_communicator.h"

#include "nlptrain/core/system.h"
#include "over_ranks.h"

namespace nlptrain::bench {

void TimedCommunicator::time(std::span<float> buffer,
                             void (Communicator::*transfer)(std::span<float>) const,
                             double& seconds) const {
  const bool is_bulk = buffer.size() == bulk_size_;
  if (is_bulk && size() > 1) {
    const Stopwatch wait;
    wait_for_all(ranks_);
    seconds_.waiting += wait.seconds();
  }
  const Stopwatch watch;
  (ranks_.*transfer)(buffer);
  if (is_bulk) seconds += watch.seconds();
}

void TimedCommunicator::reduce_scatter(std::span<float> buffer) const {
  time(buffer, &Communicator::reduce_scatter, seconds_.reduce_scatter);
}

void TimedCommunicator::all_gather(std::span<float> buffer) const {
  time(buffer, &Communicator::all_gather, seconds_.all_gather);
}

}  // namespace nlptrain::bench
