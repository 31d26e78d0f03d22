#pragma once

#include "nlptrain/comm/communicator.h"

namespace nlptrain::testing {

/// The ranks that mpirun started. Tests that use them must not use ASSERT, since a rank that
/// returns early leaves the others waiting.
const comm::Communicator& world();

}  // namespace nlptrain::testing
