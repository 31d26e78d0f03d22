#include "timed_communicator.h"

#include "nlptrain/core/system.h"
#include "over_ranks.h"

namespace nlptrain::bench {

void TimedCommunicator::meet() const {
  if (size() == 1) return;
  const Stopwatch watch;
  wait_for_all(ranks_);
  seconds_.waiting += watch.seconds();
}

void TimedCommunicator::reduce_scatter(std::span<float> buffer) const {
  meet();
  const Stopwatch watch;
  ranks_.reduce_scatter(buffer);
  seconds_.reduce_scatter += watch.seconds();
}

void TimedCommunicator::all_gather(std::span<float> buffer) const {
  meet();
  const Stopwatch watch;
  ranks_.all_gather(buffer);
  seconds_.all_gather += watch.seconds();
}

}  // namespace nlptrain::bench
