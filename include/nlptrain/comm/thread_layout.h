#pragma once

#include <optional>
#include <set>
#include <vector>

#include "nlptrain/comm/communicator.h"

namespace nlptrain::comm {

/// Physical cores, each named by its lowest hardware thread.
using CoreSet = std::set<int>;

/// The threads that rank `rank` can keep busy, given the cores each rank of its node may run on.
/// A core that several ranks may use counts for a fraction.
int fair_thread_count(const std::vector<CoreSet>& cores_by_rank, int rank);

struct ThreadLayout {
  int threads = 1;        ///< Of this rank.
  int ranks_on_node = 1;  ///< This one included.
};

/// Chooses this rank's thread count: `requested`, else `OMP_NUM_THREADS`, else its fair share of
/// its affinity mask. Logs every rank's choice, and warns when binding leaves cores idle.
ThreadLayout plan_threads(const Communicator& ranks, std::optional<int> requested);

}  // namespace nlptrain::comm
