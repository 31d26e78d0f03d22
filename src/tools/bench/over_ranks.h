#pragma once

#include "nlptrain/comm/agreement.h"

/// Collectives that turn each rank's measurement into the job's.
namespace nlptrain::bench {

inline void wait_for_all(const comm::Communicator& ranks) {
  comm::sum(ranks, 0);
}

inline double mean_over(const comm::Communicator& ranks, double value) {
  return comm::sum(ranks, value) / ranks.size();
}

}  // namespace nlptrain::bench
