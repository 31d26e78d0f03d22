#pragma once

#include <cstdint>

#include "nlptrain/comm/communicator.h"

namespace nlptrain::bench {

/// A rank's FLOP/s in a product of two square matrices, while all ranks do one: the mean over the
/// ranks, in the best of a few rounds. Collective.
double measure_matrix_rate(const comm::Communicator& ranks, std::int64_t size);

}  // namespace nlptrain::bench
